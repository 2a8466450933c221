//! Stand-ins for the outside services, for tests, the demo and the local stack.
