export const prices: Record<string, number> = {"Sourdough": 1800, "Cheese bread": 450, "Carrot cake": 2400}

export type Line = {item: string, count: number}

export const total = (lines: Line[]) => lines.reduce((cents, {item, count}) => cents + prices[item] * count, 0)

export const money = (cents: number) => `R$ ${(cents / 100).toFixed(2).replace(".", ",")}`

export const summary = (lines: Line[]) => lines.map(({item, count}) => `${count} × ${item}`).join(", ")
