export function refuse(why: string): never {
  throw new RangeError(why)
}
