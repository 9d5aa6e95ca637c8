//! What the runtime and the hardware set up before a kernel's first instruction, as LLVM's AMDGPU usage guide has it.

use super::access::Resource;
use super::fault::{Checked, Fault};
use super::launch::{self, Argument, Launch};
use super::memory::{Memory, PRIVATE_APERTURE, Rights, SHARED_APERTURE};
use super::state::{EXEC, FLAT_SCRATCH, Slot, State};
use crate::isa::{Generation, Reg, Target};
use crate::program::{Declared, Descriptor, Parameter};

/// The stack that a kernel gets beyond its fixed size if it recurses or allocates at run time.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
/// The most scratch that a work-item can have on any target, and the most arguments that we accept.
const MAX_SCRATCH_BYTES: u32 = 256 << 10;
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;
/// Where the hardware does not set scratch up, each wave is told to add this to the base that it is given.
const WAVE_SCRATCH_OFFSET: u32 = 0x4_0000;

pub struct Dispatch<'a> {
    pub launch: &'a Launch,
    target: &'static Target,
    descriptor: Descriptor,
    /// For each work-group.
    pub lds_bytes: u32,
    /// For each work-item.
    pub scratch_bytes: u32,
    /// The region of each explicit argument that is a buffer.
    pub buffers: Vec<Option<usize>>,
    /// The addresses of the dispatch packet, the queue and the arguments.
    pointers: [u64; 3],
    preloaded: Vec<u32>,
}

fn put(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..offset + value.len()].copy_from_slice(value);
}

impl<'a> Dispatch<'a> {
    /// Lays out the launch's buffers and arguments, in a memory that holds the code object.
    pub fn new(
        target: &'static Target,
        descriptor: Descriptor,
        declared: &Declared,
        launch: &'a Launch,
        memory: &mut Memory,
    ) -> Checked<Dispatch<'a>> {
        let parameters = launch::parameters(declared, launch);
        let (local_addresses, lds_bytes) = launch::place_lds(declared, &parameters, launch);
        let ends = parameters.iter().map(|parameter| u64::from(parameter.offset) + u64::from(parameter.size));
        let argument_bytes = ends.fold(descriptor.argument_bytes().into(), u64::max);
        if descriptor.scratch_bytes() > MAX_SCRATCH_BYTES || argument_bytes > MAX_ARGUMENT_BYTES {
            return Err(Fault::unsupported("room for more than 256 KiB of scratch a work-item, or 1 MiB of arguments"));
        }
        let stack = if descriptor.has_dynamic_stack() { DYNAMIC_STACK_BYTES } else { 0 };
        let mut dispatch = Dispatch {
            launch,
            target,
            descriptor,
            lds_bytes: lds_bytes.min(target.lds_bytes.into()) as u32,
            scratch_bytes: descriptor.scratch_bytes().next_multiple_of(4) + stack,
            buffers: Vec::new(),
            pointers: [0; 3],
            preloaded: Vec::new(),
        };
        let apertures = [SHARED_APERTURE, PRIVATE_APERTURE].map(|aperture| (aperture >> 32) as u32);
        let queue =
            memory.add("the queue", Rights::ReadOnly, 256, &[&[0; 0x40], bytemuck::cast_slice(&apertures)].concat());
        dispatch.pointers[1] = memory.regions[queue].base;

        // Compilers load whole words, and hidden arguments that the metadata leaves out.
        let mut arguments = vec![0; argument_bytes as usize + 256];
        let (mut explicit, mut local_addresses) = (launch.args.iter(), local_addresses.into_iter());
        for parameter in parameters.iter() {
            let mut region = None;
            let value = match parameter.kind.strip_prefix("hidden_") {
                Some(name) => dispatch.hidden(name, declared, memory).to_le_bytes().to_vec(),
                None => match explicit.next() {
                    Some(Argument::Buffer(buffer)) => {
                        let name = format!("argument {}", dispatch.buffers.len() + 1);
                        let place =
                            *region.insert(memory.add(name, Rights::ReadWrite, buffer.bytes.len(), &buffer.bytes));
                        memory.regions[place].base.to_le_bytes().to_vec()
                    }
                    Some(Argument::Value(bytes)) => bytes.clone(),
                    _ => local_addresses.next().unwrap_or(0).to_le_bytes().to_vec(),
                },
            };
            let Parameter { offset, size, .. } = *parameter;
            put(&mut arguments, offset as usize, &value[..value.len().min(size as usize)]);
            dispatch.buffers.extend((!parameter.is_hidden()).then_some(region));
        }
        let word = |word: usize| arguments.get(4 * word..4 * word + 4).map_or(0, bytemuck::pod_read_unaligned);
        dispatch.preloaded = descriptor.preloaded_words().map(word).collect();
        let arguments = memory.add("the kernel's arguments", Rights::ReadOnly, arguments.len(), &arguments);
        dispatch.pointers[2] = memory.regions[arguments].base;
        let packet = memory.add("the dispatch packet", Rights::ReadOnly, 64, &dispatch.packet());
        dispatch.pointers[0] = memory.regions[packet].base;
        Ok(dispatch)
    }

    fn hidden(&self, name: &str, declared: &Declared, memory: &mut Memory) -> u64 {
        let Launch { grid, block, .. } = self.launch;
        let (stem, axis) = match name.rsplit_once('_') {
            Some((stem, axis @ ("x" | "y" | "z"))) => (stem, usize::from(axis.as_bytes()[0] - b'x')),
            _ => (name, 0),
        };
        match stem {
            "block_count" => (grid[axis] / block[axis]).into(),
            "group_size" => block[axis].into(),
            "remainder" => (grid[axis] % block[axis]).into(),
            "global_offset" | "none" => 0,
            "grid_dims" => self.launch.dimensions.into(),
            "dynamic_lds_size" => self.lds_bytes.saturating_sub(declared.lds_bytes.unwrap_or(0)).into(),
            "private_base" => PRIVATE_APERTURE >> 32,
            "shared_base" => SHARED_APERTURE >> 32,
            "queue_ptr" => self.pointers[1],
            _ => {
                let place = memory.add(format!("the runtime's {}", name.replace('_', " ")), Rights::Absent, 0, &[]);
                memory.regions[place].base
            }
        }
    }

    /// The HSA kernel dispatch packet.
    fn packet(&self) -> [u8; 64] {
        const KERNEL_DISPATCH: u16 = 2;
        let (Launch { grid, block, dimensions, .. }, mut packet) = (self.launch, [0; 64]);
        put(&mut packet, 0, bytemuck::cast_slice(&[KERNEL_DISPATCH, (*dimensions).into()]));
        put(&mut packet, 4, bytemuck::cast_slice(&block.map(|size| size as u16)));
        put(&mut packet, 12, bytemuck::cast_slice(grid));
        put(&mut packet, 24, bytemuck::cast_slice(&[self.scratch_bytes, self.lds_bytes]));
        put(&mut packet, 40, &self.pointers[2].to_le_bytes());
        packet
    }

    fn group_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis].div_ceil(self.launch.block[axis]))
    }

    pub fn groups(&self) -> u64 {
        self.group_counts().into_iter().fold(1, |all: u64, count| all.saturating_mul(count.into()))
    }

    /// The id of the work-group that is dispatched after `earlier` others.
    pub fn group_id(&self, earlier: u64) -> [u32; 3] {
        let [x, y, _] = self.group_counts().map(u64::from);
        [earlier % x, earlier / x % y, earlier / x / y].map(|id| id as u32)
    }

    /// A work-group's size, which is less than the block's at the far edges of the grid.
    fn group_size(&self, id: [u32; 3]) -> [u32; 3] {
        let Launch { grid, block, .. } = self.launch;
        [0, 1, 2].map(|axis| block[axis].min(grid[axis] - id[axis] * block[axis]))
    }

    pub fn waves_in(&self, id: [u32; 3]) -> u32 {
        self.group_size(id).iter().product::<u32>().div_ceil(self.descriptor.wave_size())
    }

    /// Sets the registers with which a wave starts. The others keep what the slot's last wave left.
    pub fn start_wave(&self, state: &mut State, id: [u32; 3], wave: u32, scratch_base: u64) {
        self.set_scalars(state, id, wave, scratch_base);
        state.set_mode(self.descriptor.mode());
        let ([width, height, depth], wave_size) = (self.group_size(id), self.descriptor.wave_size());
        let first = wave * wave_size;
        let lanes = (width * height * depth - first).min(wave_size);
        state.set_pair(EXEC, u64::MAX >> (64 - lanes));
        let (mut item, axes) =
            ([first % width, first / width % height, first / width / height], self.descriptor.item_ids() as usize);
        for lane in 0..lanes as usize {
            if self.target.packed_ids {
                state.lanes_mut(0)[lane] = (0..axes).map(|axis| item[axis] << (10 * axis)).sum();
            } else {
                (0..axes).for_each(|axis| state.lanes_mut(axis * state.halves)[lane] = item[axis]);
            }
            item = match item {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }

    fn set_scalars(&self, state: &mut State, id: [u32; 3], wave: u32, scratch_base: u64) {
        let descriptor = &self.descriptor;
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let offset = if descriptor.has_scratch() { WAVE_SCRATCH_OFFSET } else { 0 };
        let shared_base = scratch_base - u64::from(offset);
        let [packet, queue, arguments] = self.pointers.map(pair);
        let resource = Resource::for_scratch(shared_base, descriptor.wave_size());
        let offered: [&[u32]; 7] =
            [&resource, &packet, &queue, &arguments, &[0; 2], &pair(shared_base), &[self.scratch_bytes]];
        let user =
            offered.into_iter().zip(descriptor.user_values()).filter_map(|(words, wanted)| wanted.then_some(words));
        let user = user.flatten().chain(&self.preloaded).take(descriptor.user_sgprs() as usize);
        state.scalars.iter_mut().zip(user).for_each(|(slot, word)| *slot = *word);

        let [x, y, z, info] = descriptor.system_sgprs();
        let group_info = u32::from(wave == 0) << 31 | self.waves_in(id);
        let adds_offset = descriptor.has_scratch() && !self.target.architected_scratch;
        let system = [(x, id[0]), (y, id[1]), (z, id[2]), (info, group_info), (adds_offset, offset)];
        let system = system.into_iter().filter_map(|(wanted, word)| wanted.then_some(word));
        state.scalars[descriptor.user_sgprs() as Slot..].iter_mut().zip(system).for_each(|(slot, word)| *slot = word);

        state.set_pair(FLAT_SCRATCH, if self.target.architected_scratch { scratch_base } else { 0 });
        if self.target.generation >= Generation::Gfx12 {
            let trap = Slot::from(Reg::TTMP.0);
            let high = if z { id[2] << 16 } else { 0 };
            state.scalars[trap + 7..trap + 10].copy_from_slice(&[id[1] | high, wave << 25, id[0]]);
        }
    }
}
