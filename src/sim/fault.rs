//! Why a launch stopped early.

use crate::record::Status;

/// A check that failed. Whoever catches it knows the instruction and the wave.
#[derive(Debug, Clone)]
pub struct Fault {
    pub status: Status,
    pub what: String,
    pub lane: Option<usize>,
}

pub type Checked<T> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn new(status: Status, what: impl Into<String>) -> Box<Fault> {
        Box::new(Fault { status, what: what.into(), lane: None })
    }

    #[cold]
    pub fn unsupported(what: &str) -> Box<Fault> {
        Fault::new(Status::Unsupported, format!("the simulator lacks {what}"))
    }

    pub fn in_lane(mut self: Box<Fault>, lane: usize) -> Box<Fault> {
        self.lane = Some(lane);
        self
    }
}
