//! The timing model of one compute unit or work-group processor. `docs/timing.md` describes it.
//!
//! Each wave has its own clock, and books the cycles that it needs in the calendars of the units that it shares.
//! Waves can therefore be executed in any order, and idle cycles cost nothing to simulate.

mod caches;
mod calendar;
mod clock;
mod cost;
mod parameters;
mod ready;
mod traffic;
mod unit;

pub use clock::{Cause, Clock, Tally};
pub use cost::{Cost, costs};
pub use parameters::Parameters;
pub use traffic::Traffic;
pub use unit::{Route, Unit};
