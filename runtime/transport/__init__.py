"""How it travels: ZeroMQ sockets, their keys, and the links between parts."""
