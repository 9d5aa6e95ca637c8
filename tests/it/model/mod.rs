//! Static analysis and the simulator.
