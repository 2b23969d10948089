// @ts-nocheck: Node-RED's own settings file. No editor, no telemetry, and no look at npm.
module.exports = {
  uiHost: "127.0.0.1",
  uiPort: Number(process.env.PORT),
  httpAdminRoot: false,
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { autoInstall: false, palette: { allowInstall: false }, modules: { allowInstall: false } },
  functionGlobalContext: { crypto: require("node:crypto"), key: process.env.KEY },
};
