//! Tests of the whole product, against real compilers. They are one binary because linking is slow.

mod exchange;
mod measure;
mod model;
mod results;
mod site;
mod suites;
mod support;
