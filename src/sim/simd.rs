//! Host SIMD, chosen at run time. Lane loops are written once, and compiled here for each instruction set.

/// A host instruction set that this processor is known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Defines a module that compiles closures with some features on, and can tell whether the host has them.
macro_rules! instruction_set {
    ($name:ident: $($feature:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        mod $name {
            pub fn is_present() -> bool {
                $(std::arch::is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            pub fn run<R>(work: impl FnOnce() -> R) -> R {
                work()
            }

            $(#[target_feature(enable = $feature)])*
            pub fn boxed<T: 'static>(work: impl Fn(&mut T) + 'static) -> Box<dyn Fn(&mut T)> {
                // A closure made here inherits the features.
                Box::new(move |value| work(value))
            }
        }
    };
}

instruction_set!(avx2: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");
instruction_set!(avx512: "avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd" "bmi1" "bmi2" "lzcnt" "popcnt");

impl Simd {
    /// Every instruction set that this processor has, the fastest last. All give the same results.
    pub fn available() -> Vec<Simd> {
        let levels = [
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, avx2::is_present()),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, avx512::is_present()),
        ];
        levels.into_iter().filter_map(|(level, present)| present.then_some(Simd(level))).collect()
    }

    /// The fastest instruction set that this processor has.
    pub fn best() -> Simd {
        Simd::available().pop().unwrap_or(Simd(Level::Portable))
    }

    /// Calls `work`, which must be `#[inline(always)]` to be compiled for this instruction set.
    #[inline(always)]
    pub(super) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            Level::Portable => work(),
            // SAFETY: only `available` makes a `Simd`, and only for features that it has detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::run(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::run(work) },
        }
    }

    /// Like [`Simd::run`], but chooses now and runs later.
    pub(super) fn boxed<T: 'static>(self, work: impl Fn(&mut T) + 'static) -> Box<dyn Fn(&mut T)> {
        match self.0 {
            Level::Portable => Box::new(work),
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::boxed(work) },
            // SAFETY: as in `run`.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::boxed(work) },
        }
    }
}
