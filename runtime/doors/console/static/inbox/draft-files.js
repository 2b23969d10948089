// The files of drafts. A tab lists its own in sessionStorage, which is too small for their bytes, so those are in IndexedDB.

const listKey = "zapflow.files"
/** Nothing tells of a tab that has closed, so its files go by their age. */
const longestKept = 24 * 3600 * 1000

/** @typedef {{key: string, type: string, name: string}} Listed */

/** @type {Record<string, Listed[]>} by draft */
let listed = JSON.parse(sessionStorage.getItem(listKey) ?? "{}")
/** @type {Map<string, File>} by key */
const files = new Map()
/** @type {Set<string>} the keys of those that a reload would lose */
const unstored = new Set()

/** @template T @param {(store: IDBObjectStore) => T} act @returns {Promise<T>} once it is committed */
const inStore = act => new Promise((resolve, reject) => {
  const opening = indexedDB.open("zapflow")
  opening.onupgradeneeded = () => opening.result.createObjectStore("files", {keyPath: "key"}).createIndex("time", "time")
  opening.onerror = () => reject(opening.error)
  opening.onsuccess = () => {
    const transaction = opening.result.transaction("files", "readwrite"), outcome = act(transaction.objectStore("files"))
    transaction.oncomplete = () => resolve(outcome)
    transaction.onabort = () => reject(transaction.error)
    opening.result.close()
  }
})

/** @param {string} draft @returns {Inbox.Attached[]} each without its file if the browser did not keep that */
export const filesOf = draft => (listed[draft] ?? []).map(each => ({...each, file: files.get(each.key)}))

/** @param {string} draft @param {Inbox.Attached[]} attached */
export function setFiles(draft, attached) {
  for (const {key} of filesOf(draft).filter(had => !attached.some(each => each.key === had.key))) {
    files.delete(key)
    unstored.delete(key)
    inStore(store => store.delete(key)).catch(() => {}) // it goes by its age
  }
  for (const {key, file} of attached) {
    if (!file || files.has(key)) continue
    files.set(key, file)
    unstored.add(key)
    inStore(store => store.put({key, file, time: Date.now()})).then(() => unstored.delete(key), () => {}) // the browser asks before a reload
  }
  listed = {...listed, [draft]: attached.map(({key, type, name}) => ({key, type, name}))}
  if (!attached.length) delete listed[draft]
  sessionStorage.setItem(listKey, JSON.stringify(listed))
}

addEventListener("signout", () => Object.keys(listed).forEach(draft => setFiles(draft, [])))
addEventListener("beforeunload", event => {
  if (unstored.size) event.preventDefault()
})

const own = Object.values(listed).flat().map(each => each.key)
const restored = inStore(store => {
  for (const key of own) {
    const reading = store.get(key)
    reading.onsuccess = () => reading.result && files.set(key, reading.result.file)
  }
  const old = store.index("time").getAllKeys(IDBKeyRange.upperBound(Date.now() - longestKept))
  old.onsuccess = () => old.result.filter(key => !own.includes(String(key))).forEach(key => store.delete(key))
}).catch(() => {}) // the composer names each file that is lost
if (own.length) await restored
