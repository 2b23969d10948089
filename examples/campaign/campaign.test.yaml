tests:
  - name: everyone on the list gets it, past a mistyped number
    script:
      - event: &campaign
          type: custom.campaign
          data: {name: june, text: Half price today!, phones: [+55 11 98888-7777, oops, +55 11 97777-6666]}
      - bot: {to: "5511988887777", contains: [Half price today!, STOP], batch: june}
      - bot: {to: "5511977776666", contains: Half price today!}

  - name: someone who said stop is left out, until they say start
    script:
      - user: Stop
      - bot: {contains: no more offers}
      - event: *campaign
      - bot: {to: "5511977776666"}
      - wait: 2d
      - event: *campaign
      - bot: {to: "5511977776666"}
      - user: start
      - bot: Welcome back!
      - event: *campaign
      - bot: {to: "5511988887777"}
      - bot: {to: "5511977776666"}
