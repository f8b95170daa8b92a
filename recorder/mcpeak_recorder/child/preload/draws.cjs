// Notes how the random values that a Node server draws begin, and changes none of them.
"use strict";
const crypto = require("crypto");
const fs = require("fs");

// Enough to know a value again, and too little to give away a key.
const NOTED_CHARACTERS = 8;
const UNKNOWN_SPELLING = "?";
const MOST_NOTED = 200_000;

function spellings(value) {
  if (typeof value === "string") return [value];
  if (!ArrayBuffer.isView(value) || value.byteLength < NOTED_CHARACTERS / 2) return [];
  const bytes = Buffer.from(value.buffer, value.byteOffset, Math.min(value.byteLength, 6));
  return ["hex", "base64", "base64url"].map((encoding) => bytes.toString(encoding));
}

exports.install = (path) => {
  const file = fs.openSync(path, "a");
  let room = MOST_NOTED;
  const note = (texts) => {
    if (texts.length === 0 || room-- <= 0) return;
    fs.writeSync(file, `${texts.map((text) => text.slice(0, NOTED_CHARACTERS)).join(" ")}\n`);
  };
  const watch = (owner, name, describe) => {
    if (!owner[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply(draw, self, args) {
        const value = Reflect.apply(draw, self, args);
        note(describe(value));
        return value;
      },
    });
  };
  for (const name of ["randomBytes", "randomFillSync", "randomUUID", "randomUUIDv7"]) {
    watch(crypto, name, spellings);
  }
  for (const name of ["getRandomValues", "randomUUID"]) {
    watch(Object.getPrototypeOf(crypto.webcrypto), name, spellings);
  }
  const pending = [UNKNOWN_SPELLING];
  watch(crypto, "randomInt", () => pending.splice(0));
  watch(Math, "random", () => pending.splice(0));
  require("module").syncBuiltinESMExports();
};
