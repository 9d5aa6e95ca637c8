// The part of OpenCL C's library that the suites use, written on compiler built-ins so that it needs no device
// libraries. It compiles for AMDGPU on Clang 13 and later, and for the host, where `wavegauge expect` runs it.
#pragma once

#include "prelude/types.h"

#include "prelude/atomics.h"
#include "prelude/integer.h"
#include "prelude/math.h"
#include "prelude/warp.h"
#include "prelude/work_items.h"
