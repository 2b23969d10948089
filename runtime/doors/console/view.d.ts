// The types that views share.

/** What an element may hold. A string is always text. */
type Content = import("preact").ComponentChildren

type Tags = import("preact").JSX.IntrinsicElements
type Props<Tag extends keyof Tags> = Tags[Tag] & {[data: `data-${string}`]: string | number | undefined}

interface CreateElement {
  <Tag extends keyof Tags>(tag: Tag, propsOrClass: Props<Tag> | string, ...children: Content[]): import("preact").VNode<any>
  <P>(component: import("preact").ComponentType<P>, props: NoInfer<P> & import("preact").Attributes, ...children: Content[]): import("preact").VNode<any>
}

/** What a page is given. Its address is #/path/id?query. */
interface PageProps { id: string; query: URLSearchParams; status: Api.Status }

interface Page {
  path: string
  title: () => string
  icon: import("./static/parts/icons.js").Icon
  shown: (status: Api.Status) => boolean
  view: import("preact").FunctionComponent<PageProps>
  /** What an address with an id shows. */
  one?: import("preact").FunctionComponent<PageProps>
  /** It fills the window, scrolls its own parts, and keeps its state when the id changes. */
  full?: boolean
  /** Drawn beside its title in the menu, whatever page is open. */
  mark?: import("preact").FunctionComponent<{}>
}

interface JSON { rawJSON(text: string): object }
