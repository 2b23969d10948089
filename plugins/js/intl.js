// The part of Intl that writes numbers, money and dates. intl.go runs this when a script first uses it.

/**
 * @typedef {object} Writers
 * @property {(value: number, locale: string, options: object) => string} number
 * @property {(time: number, locale: string, options: object, defaults: string) => string} date
 * @property {(locale: string, options: object) => object} resolved
 */

(/** @param {Writers} write */ function (write) {
  /** @param {string | string[] | undefined} locales */
  const first = locales => (Array.isArray(locales) ? locales[0] : locales) ?? ""

  /**
   * @param {string} defaults what is written when the options name no part: date, time or both
   * @returns {(value?: Date | number, locales?: string | string[], options?: object) => string}
   */
  const dates = defaults => (value = Date.now(), locales, options) =>
    Number.isNaN(Number(value)) ? "Invalid Date" : write.date(Number(value), first(locales), {...options}, defaults)

  /** @type {(value: number, locales?: string | string[], options?: object) => string} */
  const number = (value, locales, options) =>
    Number.isFinite(Number(value)) ? write.number(Number(value), first(locales), {...options}) : String(Number(value))

  /** @param {(value: any, locales?: string | string[], options?: object) => string} format */
  const formatter = format =>
    /** @param {string | string[]} [locales] @param {object} [options] */
    function (locales, options) {
      return {
        format: /** @param {unknown} value */ value => format(value, locales, options),
        resolvedOptions: () => ({...options, ...write.resolved(first(locales), {...options})}),
      }
    }

  return {
    Intl: {NumberFormat: formatter(number), DateTimeFormat: formatter(dates("date"))},
    number, both: dates("both"), date: dates("date"), time: dates("time"),
  }
})
