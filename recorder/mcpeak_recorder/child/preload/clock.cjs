// Gives a replayed Node server the recorded time. Timers and performance.now() stay true.
"use strict";
const fs = require("fs");

// MCPeak writes a time and a zone to the file. The next reading gives that time.
function recordedClock(path) {
  const file = fs.openSync(path, "r");
  const { readSync } = fs;
  const realNow = Date.now;
  const [line, seen] = [Buffer.alloc(128), Buffer.alloc(128)];
  let offset = 0;
  let zone = process.env.TZ;
  return () => {
    readSync(file, line, 0, line.length, 0);
    if (!line.equals(seen)) {
      line.copy(seen);
      const [seconds, given] = line.toString().trim().split(" ");
      offset = Math.ceil(seconds * 1000) - realNow();
      // A server that has chosen a zone of its own keeps it.
      if (given !== zone && process.env.TZ === zone) process.env.TZ = zone = given;
    }
    return realNow() + offset;
  };
}

function patchDate(now) {
  const RealDate = Date;
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (_, args, target) => Reflect.construct(RealDate, args.length ? args : [now()], target),
  });
  RealDate.prototype.constructor = globalThis.Date;
}

function patchIntl(now) {
  const { prototype } = Intl.DateTimeFormat;
  const format = Object.getOwnPropertyDescriptor(prototype, "format").get;
  Object.defineProperty(prototype, "format", {
    get() {
      const bound = format.call(this);
      return (at = now()) => bound(at);
    },
  });
  const { formatToParts } = prototype;
  prototype.formatToParts = function (at = now()) {
    return formatToParts.call(this, at);
  };
}

function patchTemporal(now) {
  const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
  const zoned = (zone) => instant().toZonedDateTimeISO(zone ?? Temporal.Now.timeZoneId());
  Object.assign(Temporal.Now, {
    instant,
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (zone) => zoned(zone).toPlainDateTime(),
    plainDateISO: (zone) => zoned(zone).toPlainDate(),
    plainTimeISO: (zone) => zoned(zone).toPlainTime(),
  });
}

exports.install = (path) => {
  const now = recordedClock(path);
  patchDate(now);
  if (globalThis.Intl) patchIntl(now);
  if (globalThis.Temporal) patchTemporal(now);
};
