//! Instructions, listings, code objects, and the simulator on damaged code.

use object::{Object, ObjectSection};
use wavegauge::analysis;
use wavegauge::compare::assembly::Listing;
use wavegauge::isa::{Parser, Reg, Target, Wait};
use wavegauge::program::{CodeObject, Program};
use wavegauge::record::Status;
use wavegauge::sim::{self, Launch};
use wavegauge::toolchain::{Disassembler, bundle};

use super::fuzz;
use super::mutate::{Texts, binary};
use crate::instructions::{buffer, samples};
use crate::llvm::{decode, decode_all, pipe, text};
use crate::statics::CALLS;
use crate::support::{Random, case, has_llvm};

/// Does to a program all that the product does. Returns whether a kernel ran to its end.
fn exercise(program: &Program) -> bool {
    let args = vec![buffer(&[0x3f80_0001; 1024]); 3];
    let launch =
        Launch { grid: [96, 1, 1], block: [64, 1, 1], dimensions: 1, dynamic_lds: 0, args, budget: Some(2000) };
    let ended = program.entries().into_iter().filter(|entry| {
        analysis::measure(program, entry);
        Listing::of(program, entry);
        sim::check_launch(program, entry, &launch).is_ok()
            && sim::simulate(program, entry, &launch).status == Status::Ok
    });
    ended.count() > 0
}

const KERNEL: &str = r#"
@shared = addrspace(3) global [64 x float] undef
define amdgpu_kernel void @sum(float addrspace(1)* %a, float addrspace(1)* %b, float addrspace(1)* %c) {
start:
  %own = alloca float, addrspace(5)
  br label %round
round:
  %i = phi i32 [ 0, %start ], [ %next, %round ]
  %slot = getelementptr [64 x float], [64 x float] addrspace(3)* @shared, i32 0, i32 %i
  %value = load volatile float, float addrspace(1)* %a
  store volatile float %value, float addrspace(3)* %slot
  store volatile float %value, float addrspace(5)* %own
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 9
  br i1 %more, label %round, label %done
done:
  call void @chained()
  ret void
}
define internal void @chained() noinline { call void asm sideeffect "s_nop 0", ""()  ret void }
"#;

/// Objects with calls, tables, loops and each kind of metadata.
fn objects() -> Vec<Vec<u8>> {
    let llc = |target: &str, ir: &[u8]| pipe(&format!("llc-22 -mcpu={target} -filetype=obj -stack-size-section"), ir).0;
    let module = format!("target triple = \"amdgcn-amd-amdhsa\"\n{CALLS}{KERNEL}");
    let read = |name| std::fs::read(case(name)).unwrap();
    let compiled = ["gfx900", "gfx1201"].map(|target| llc(target, module.as_bytes()));
    [compiled, [llc("gfx1030", &read("waterfall_in_loop.ll")), read("triton/rownorm.gfx942.hsaco")]].concat()
}

fn listing(object: &[u8]) -> String {
    text(&format!("llvm-objdump-22 {} -", CodeObject::parse(object).unwrap().disassembler_args().join(" ")), object)
}

#[test]
fn instructions() {
    if !has_llvm(&[22]) {
        return;
    }
    let objects = samples();
    let programs = decode_all(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let lines =
        programs.iter().flat_map(|program| &program.instructions).map(|instruction| instruction.text.to_string());
    let texts = Texts::new(lines.collect::<std::collections::BTreeSet<_>>());
    fuzz(
        "instructions",
        4000,
        move |random| texts.mutated(random),
        |input| {
            let target = &Target::ALL[input.len() % Target::ALL.len()];
            let word = input.iter().fold(0_u32, |word, &byte| word.rotate_left(7) ^ u32::from(byte));
            let instruction = Parser::new(target).parse(&String::from_utf8_lossy(input), 0, 8, word);
            Wait::of(&instruction, target.generation);
            for (name, _) in instruction.modifiers() {
                let _ = (instruction.number(name), instruction.list(name));
            }
            let effects = instruction.effects(64);
            assert!(
                effects.iter().flat_map(|(registers, _)| registers.iter()).all(|reg| usize::from(reg.0) < Reg::COUNT)
            );
            !effects.is_empty()
        },
    );
}

#[test]
fn listings() {
    if !has_llvm(&[22]) {
        return;
    }
    // An input is the number of an object, and then its listing.
    let objects = objects();
    let texts: Vec<_> = objects.iter().map(|object| Texts::new([listing(object)])).collect();
    let make = move |random: &mut Random| {
        let number = random.below(texts.len());
        [vec![number as u8], texts[number].mutated(random)].concat()
    };
    fuzz("listings", 300, make, move |input| {
        let object = CodeObject::parse(&objects[usize::from(input[0])]).unwrap();
        Program::new(object, &String::from_utf8_lossy(&input[1..])).is_ok_and(|program| exercise(&program))
    });
}

#[test]
fn code_objects() {
    if !has_llvm(&[22]) {
        return;
    }
    // The listing is that of the whole object, which spares a process an input.
    let objects = objects();
    let listings: Vec<_> = objects.iter().map(|object| (object.len(), listing(object))).collect();
    fuzz(
        "code_objects",
        600,
        move |random| binary(&objects, random),
        move |input| {
            let listing = listings.iter().find(|(length, _)| *length == input.len()).map_or("", |(_, listing)| listing);
            let _ = bundle::members(input);
            CodeObject::parse(input)
                .and_then(|object| Program::new(object, listing))
                .is_ok_and(|program| exercise(&program))
        },
    );
}

#[test]
fn bundles() {
    let name = b"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+";
    let table = [1, 56 + name.len() as u64, 5, name.len() as u64].map(u64::to_le_bytes).concat();
    let plain = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &table, name, b"\x7fELF!"].concat();
    let packed = [&b"CCOB\x02\0\x01\0"[..], &[0; 16], &zstd::encode_all(&plain[..], 1).unwrap()].concat();
    let seeds = [[&plain[..], &[0; 5], &plain].concat(), packed, plain];
    fuzz("bundles", 3000, move |random| binary(&seeds, random), |input| bundle::members(input).is_ok());
}

/// Each input has hundreds of small kernels, each with a few bits of its code or its descriptor flipped.
#[test]
fn simulator() {
    if !has_llvm(&[22]) {
        return;
    }
    let objects = samples();
    let programs = decode_all(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let make = move |random: &mut Random| {
        let number = random.below(objects.len());
        let (mut bytes, program) = (objects[number].clone(), &programs[number]);
        let file = object::File::parse(&objects[number][..]).unwrap();
        let [code, descriptors] =
            [".text", ".rodata"].map(|name| file.section_by_name(name).unwrap().file_range().unwrap().0 as usize);
        for function in 0..program.functions.len() {
            let all = program.code(function);
            let own = all.iter().position(|instruction| instruction.text.starts_with("s_cselect_b32 s50")).unwrap();
            for _ in 0..=random.below(4) {
                // Most flips go to the instructions under test, which end just before the kernel's epilogue.
                let instruction = if random.below(4) == 0 { random.pick(all) } else { &all[own - 2 - random.below(4)] };
                let at = match random.below(12) {
                    0 => descriptors + 64 * function + random.below(64),
                    _ => {
                        code + (instruction.address - program.instructions[0].address) as usize
                            + random.below(instruction.size.into())
                    }
                };
                bytes[at] ^= 1 << random.below(8);
            }
        }
        bytes
    };
    let disassembler = Disassembler::find(None).unwrap();
    fuzz("simulator", 8, make, move |input| {
        disassembler.programs(&[input]).remove(0).is_ok_and(|program| exercise(&program))
    });
}

#[test]
fn a_kernel_that_runs_off_its_end_is_a_fault() {
    if !has_llvm(&[22]) {
        return;
    }
    let ir = r#"define amdgpu_kernel void @k() { call void asm sideeffect "s_nop 0", ""()  unreachable }"#;
    let program = decode(&pipe("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj", ir).0);
    let launch = Launch { grid: [1; 3], block: [1; 3], dimensions: 1, dynamic_lds: 0, args: vec![], budget: None };
    let simulation = sim::simulate(&program, &program.entries()[0], &launch);
    assert_eq!(simulation.status, Status::MemoryFault, "{:?}", simulation.message);
}
