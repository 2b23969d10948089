import {t} from "../lib/i18n.js"
import {search} from "./lists.js"

export const ChatFilter = () => search("chat", t("Phone or chat id"))
