tests:
  - name: an instance has its own vars, zone and locale
    instance: recife
    now: 2027-01-04T20:30:00Z
    script:
      - user: write
      - bot: "R$\_1.234,50 1.234,50 4 true"
      - bot: 04/01/2027, 17:30; segunda-feira, 1 de março de 2027; 1 de marzo de 2027
      - bot: 17 04/01/2027 05:30 9,90 $5.00
      - wait: 111h29m
      - wait: 1m
      - bot: It is nine.
  - name: one that has none gets the defaults
    instance: plain
    now: 2027-01-04T20:30:00Z
    script:
      - user: write
      - bot: $1,234.50 1,234.50 3 false
      - bot: 1/4/2027, 8:30 PM; Monday, March 1, 2027; 1 de marzo de 2027
      - bot: {contains: "05:30 9,90 $5.00"}
  - name: a secret is the instance's own
    instance: recife
    mocks: {http: ok}
    script: [{user: crm}, {request: {headers: {x-key: key-of-recife}}}]
  - name: an absent secret is named
    instance: plain
    script: [{user: crm}, {failure: {error: {contains: no crm among its secrets}}}]
  - name: an answer to its question does not interrupt a run
    now: 2027-01-04T20:30:00Z
    script: [{user: price}, {bot: Ten.}, {bot: "How many?"}, {user: two}, {wait: 1d}, {bot: "Do you still want two?"}]
  - name: any other message cancels the follow-up
    now: 2027-01-04T20:30:00Z
    script: [{user: price}, {bot: Ten.}, {bot: "How many?"}, {user: two}, {wait: 23h}, {user: thanks}, {wait: 2d}]
  - name: the next run gets the messages that were not answered, and only those
    script:
      - user: part 1
      - wait: 4s
      - user: part 2
      - wait: 4s
      - user: part 3
      - wait: 5s
      - bot: 3 parts
      - bot: "```\na\n\nb\n```"
      - user: part 4
      - wait: 5s
      - bot: 1 parts
      - bot: {contains: a}
  - name: MCP tools and speech are mocked
    mocks: {llm: [{tools: {free_slots: {}}}, At ten.], mcp: ten, speak: {}}
    script: [{user: slots}, {bot: {media: {type: voice}}}]
  - name: a tool that is not allowed is not called
    mocks: {llm: [{tools: {cancel_all: {}}}], mcp: done}
    script: [{user: slots}, {failure: {error: {contains: not in the allow}}}]
