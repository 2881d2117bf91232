// perfetto_engine.js FOLDER: runs Perfetto's trace processor, built for a browser's worker, with its
// requests from stdin and its replies to stdout.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
const worker = {
  console: { log: console.error, warn: console.error, error: console.error },
  crypto: require("crypto").webcrypto,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = fs.readFileSync(path.join(folder, name));
    }
    send() {}
  },
  performance, setTimeout, TextDecoder, Uint8Array,
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
// After the engine's own start-up, which ends in a promise.
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }), 0);
