//! Tests of the whole product, against real compilers. They are one binary because linking is slow.

mod exchange;
mod fuzz;
mod instructions;
mod layers;
mod llvm;
mod measure;
mod model;
mod results;
mod site;
mod statics;
mod suites;
mod support;
