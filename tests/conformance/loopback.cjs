// The suite's servers call listen(0), which would open a port on every interface. Passing a host
// to listen() would bind too late for those that read their address at once.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
