tests:
  - name: answers from the file
    script:
      - user: stock
      - bot: {contains: [1. sourdough, 2. carrot cake]}
      - user: "1"
      - bot: We have 4 left.
      - user: Stock
      - bot: {contains: Which item}
      - user: carrot cake
      - bot: We are out of carrot cake.
