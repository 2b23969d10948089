tests:
  - name: catches a typo
    script:
      - user: Where is my parcel? 📦
      - bot: What is the tracking code?
      - user: RB123456784BR
      - bot: {contains: typo}
      - user: rb 123 456 785 br
      - bot: We are looking for RB123456785BR.
      - state: {parcel: RB123456785BR}

  - name: gives up after two tries
    script:
      - user: parcel
      - bot: What is the tracking code?
      - user: "não sei \"qual\"\né <o código>"
      - bot: {contains: typo}
      - user: no idea
      - bot: Someone will help you to find it.
