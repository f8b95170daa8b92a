// Loaded into Node servers with --require. It sends every TCP connection to MCPeak's proxy,
// whichever library opens it, and adds the run's certificate to every TLS context.
"use strict";
const fs = require("fs");
const net = require("net");
const path = require("path");

const [, portText, credentials, folder] = /(\d+) (\S+) (.+)/.exec(process.env.MCPEAK_PROXY) ?? [];
const proxyPort = Number(portText);
const read = (name) => fs.readFileSync(path.join(folder, name), "utf8");
const has = (name) => fs.existsSync(path.join(folder, name));

function showsHttp(options) {
  if (options.ALPNProtocols) return /http\/1|h2/.test(String(options.ALPNProtocols));
  if (Number(options.port) === 443 || "method" in options || "headers" in options) return true;
  return /node:_?http|undici/.test(new Error().stack);
}

function redirectConnections() {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    const [options, listener] = Array.isArray(args[0]) ? args[0] : net._normalizeArgs(args);
    let host = options.host || "localhost";
    const port = Number(options.port);
    if (options.path || !port || (port === proxyPort && host === "127.0.0.1")) {
      return connect.apply(this, args);
    }
    // The proxy can look into a plain connection. Other TLS, such as a database's, it leaves closed.
    const kind = showsHttp(options) ? "http" : this.encrypted ? "opaque" : "unknown";
    const redirected = { port: proxyPort, host: "127.0.0.1", family: 4, autoSelectFamily: false };
    if (options.lookup && !net.isIP(host)) {
      // The server's own lookup may be its guard against private addresses, so it still decides.
      redirected.host = host;
      redirected.lookup = (name, hints, done) =>
        options.lookup(name, { ...hints, family: options.family ?? 0, all: true }, (error, found) => {
          if (error) return done(error);
          const addresses = [found].flat().map((entry) => entry.address ?? entry);
          host = addresses.find(net.isIPv4) ?? addresses[0];
          done(null, "127.0.0.1", 4);
        });
    }
    if (has("clock")) fs.appendFileSync(path.join(folder, "clock-followed"), "");
    this.prependOnceListener("connect", () => {
      const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
      const head = `Proxy-Authorization: Basic ${credentials}\r\nMcpeak-Tunnel: ${kind}\r\n`;
      // Straight to the TCP handle: ahead of queued writes, and beneath TLS.
      const tcp = this.encrypted ? this._handle._parent : this._handle;
      tcp.setNoDelay(true);
      tcp.writeUtf8String({}, `CONNECT ${target} HTTP/1.1\r\n${head}\r\n`);
    });
    return connect.call(this, { ...options, ...redirected, localAddress: undefined }, listener ?? undefined);
  };
}

function trustCertificate() {
  // MCPeak makes the certificate while Node starts.
  const pause = new Int32Array(new SharedArrayBuffer(4));
  while (!has("ready")) {
    if (!fs.existsSync(folder)) return;
    Atomics.wait(pause, 0, 0, 1);
  }
  const tls = require("tls");
  const ours = read("ca.pem");
  const oursAlone = fs.statSync(path.join(folder, "bundle.pem")).size === ours.length;
  const create = tls.createSecureContext;
  tls.createSecureContext = function (options) {
    // Where the proxy is the only peer, naming its authority spares Node the loading of its own.
    const toProxy = options?.port && !options.socket && !options.path && showsHttp(options);
    if (toProxy || (oursAlone && !options?.ca)) return create.call(this, { ...options, ca: ours });
    const secure = create.call(this, options);
    secure.context.addCACert(options?.ca ? ours : read("node.pem"));
    return secure;
  };
  // For the server's own children.
  process.env.NODE_EXTRA_CA_CERTS = path.join(folder, "node.pem");
}

// Connections are redirected already. Given proxy variables, axios would tunnel with an agent that
// loses connections on Node 26, so only the server's children get them.
function leaveProxyVariablesToChildren() {
  const variables = {};
  for (const name of Object.keys(process.env).filter((name) => /^(https?|all)_proxy$/i.test(name))) {
    variables[name] = process.env[name];
    delete process.env[name];
  }
  const children = require("child_process");
  const spawn = children.ChildProcess.prototype.spawn;
  children.ChildProcess.prototype.spawn = function (options) {
    const isMissing = ([name]) => !options.envPairs.some((pair) => pair.startsWith(`${name}=`));
    options.envPairs?.push(...Object.entries(variables).filter(isMissing).map((pair) => pair.join("=")));
    return spawn.call(this, options);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = children[name];
    children[name] = (command, ...rest) => {
      const options = rest.find((value) => value && !Array.isArray(value));
      const env = { ...variables, ...(options?.env ?? process.env) };
      return run(command, ...rest.filter(Array.isArray), { ...options, env });
    };
  }
}

function answerLookups() {
  const recorded = new Map(read("hosts").match(/.+/g)?.map((line) => line.split(" ")));
  if (recorded.size === 0) return;
  const dns = require("dns");
  for (const module of [dns, dns.promises]) {
    const lookup = module.lookup;
    // A proxy keeps the marks that util.promisify reads.
    module.lookup = new Proxy(lookup, {
      apply: (_, self, [name, ...rest]) => lookup.call(self, recorded.get(name) ?? name, ...rest),
    });
  }
  require("module").syncBuiltinESMExports();
}

if (folder && fs.existsSync(folder)) {
  redirectConnections();
  answerLookups();
  if (has("clock")) require("./clock.cjs").install(path.join(folder, "clock"));
  if (has("draws")) require("./draws.cjs").install(path.join(folder, "draws"));
  // Deno and Bun have a fetch of their own, which needs the variables.
  if (!process.versions.deno && !process.versions.bun) leaveProxyVariablesToChildren();
  trustCertificate();
}
