//! The kernel descriptor: how the hardware is told to set up a kernel's waves.

/// The 64 bytes at a kernel's `.kd` symbol. LLVM's AMDGPU usage guide gives the layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Descriptor([u32; 16]);

const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

impl Descriptor {
    /// Reads a descriptor from the start of `bytes`.
    pub fn read(bytes: &[u8]) -> Option<Descriptor> {
        let words: [u32; 16] = bytemuck::pod_read_unaligned(bytes.get(..64)?);
        Some(Descriptor(words.map(u32::from_le)))
    }

    fn field(&self, word: usize, low: u32, width: u32) -> u32 {
        (self.0[word] >> low) & ((1 << width) - 1)
    }

    /// Bytes of LDS that each work-group has before any dynamic part.
    pub fn lds_bytes(&self) -> u32 {
        self.0[0]
    }

    /// Bytes of scratch that each work-item has before any dynamic stack.
    pub fn scratch_bytes(&self) -> u32 {
        self.0[1]
    }

    /// Bytes of kernel arguments; zero where that is not stated.
    pub fn argument_bytes(&self) -> u32 {
        self.0[2]
    }

    /// The granulated count of vector registers.
    pub fn vgpr_field(&self) -> u32 {
        self.field(RSRC1, 0, 6)
    }

    /// The granulated count of scalar registers, before gfx10.
    pub fn sgpr_field(&self) -> u32 {
        self.field(RSRC1, 6, 4)
    }

    /// The first value of the MODE register: rounding, denormals, DX10 clamp and IEEE mode.
    pub fn mode(&self) -> u32 {
        self.field(RSRC1, 12, 8) | self.field(RSRC1, 21, 1) << 8 | self.field(RSRC1, 23, 1) << 9
    }

    /// Whether a work-group may spread over both compute units of a work-group processor.
    pub fn wgp_mode(&self) -> bool {
        self.field(RSRC1, 29, 1) == 1
    }

    /// Whether waves have scratch.
    pub fn has_scratch(&self) -> bool {
        self.field(RSRC2, 0, 1) == 1
    }

    /// How many scalar registers come before the work-group ids.
    pub fn user_sgprs(&self) -> u32 {
        self.field(RSRC2, 1, 5)
    }

    /// Whether a scalar register holds the work-group's id in x, y and z, and then its wave count.
    pub fn system_sgprs(&self) -> [bool; 4] {
        [7, 8, 9, 10].map(|bit| self.field(RSRC2, bit, 1) == 1)
    }

    /// How many work-item ids vector registers hold.
    pub fn item_ids(&self) -> u32 {
        (self.field(RSRC2, 11, 2) + 1).min(3)
    }

    /// Whether each of these is passed, in order: the scratch buffer, the dispatch packet, the queue, the
    /// arguments, the dispatch id, the scratch base and the scratch size.
    pub fn user_values(&self) -> [bool; 7] {
        [0, 1, 2, 3, 4, 5, 6].map(|bit| self.field(PROPERTIES, bit, 1) == 1)
    }

    /// Lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        64 >> self.field(PROPERTIES, 10, 1)
    }

    /// Whether the stack can outgrow [`Descriptor::scratch_bytes`].
    pub fn has_dynamic_stack(&self) -> bool {
        self.field(PROPERTIES, 11, 1) == 1
    }

    /// The words of the arguments that arrive in scalar registers.
    pub fn preloaded_words(&self) -> std::ops::Range<usize> {
        let first = self.field(PROPERTIES, 23, 9) as usize;
        first..first + self.field(PROPERTIES, 16, 7) as usize
    }
}
