// Each tool posts "hello" with one HTTP client, and gives the answer's text.
import { execFile, execFileSync } from "node:child_process";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import { text } from "node:stream/consumers";
import tls from "node:tls";
import { promisify } from "node:util";

const post = { method: "POST", body: "hello" };

function core(url, options) {
  const library = url.startsWith("https") ? https : http;
  return new Promise((resolve, reject) => {
    const answered = (answer) => resolve(text(answer));
    library.request(url, { method: "POST", ...options(library) }, answered).on("error", reject).end("hello");
  });
}

export const globalFetch = async ({ url }) => (await fetch(url, post)).text();
export const nodeHttp = ({ url }) => core(url, () => ({}));
export const customAgent = ({ url }) => core(url, ({ Agent }) => ({ agent: new Agent({ keepAlive: true }) }));
export const ownAuthority = ({ url }) => core(url, () => ({ ca: tls.rootCertificates[0], agent: false }));
export const axios = async ({ url }) =>
  (await (await import("axios")).default.post(url, "hello", { responseType: "text" })).data;
export const got = async ({ url }) => (await import("got")).default(url, post).text();
export const nodeFetch = async ({ url }) => (await (await import("node-fetch")).default(url, post)).text();

export async function undici({ url }) {
  const { Agent, request } = await import("undici");
  return (await request(url, { ...post, dispatcher: new Agent() })).body.text();
}

export function nodeHttp2({ url }) {
  const { origin, pathname, search } = new URL(url);
  const session = http2.connect(origin).on("error", () => {});
  const stream = session.request({ ":method": "POST", ":path": pathname + search });
  return text(stream.end("hello")).finally(() => session.close());
}

const curl = (url) => ["curl", ["-sS", "-d", "hello", url], { encoding: "utf8" }];
export const curlChild = async ({ url }) => (await promisify(execFile)(...curl(url))).stdout;
export const curlChildSync = ({ url }) => execFileSync(...curl(url));
