// Hashing, division and bit manipulation. Every result is exact.
#include "prelude.h"

// Appleby's MurmurHash3, the 32-bit form, of a message of whole words.
kernel void murmur3(global uint *out, global const uint *message, uint words) {
    uint h = 0;
    for (uint w = 0; w < words; w++) {
        uint k = message[w * get_global_size(0) + get_global_id(0)];
        h = rotate(h ^ rotate(k * 0xcc9e2d51u, 15u) * 0x1b873593u, 13u) * 5 + 0xe6546b64u;
    }
    h ^= 4 * words;
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    out[get_global_id(0)] = h ^ h >> 16;
}

// Steele, Lea and Flood's SplitMix64: 64-bit multiplies and shifts.
kernel void splitmix64(global uint *out, ulong seed, int draws) {
    ulong state = seed * (get_global_id(0) + 1), sum = 0;
    for (int draw = 0; draw < draws; draw++) {
        ulong z = state += 0x9e3779b97f4a7c15ul;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ul;
        z = (z ^ z >> 27) * 0x94d049bb133111ebul;
        sum += z ^ z >> 31;
    }
    out[get_global_id(0)] = sum ^ sum >> 32;
}

INLINE uint rotate_right(uint x, uint n) { return rotate(x, 32 - n); }

// SHA-256's compression function (FIPS 180-4), with the launch's own round constants and first state.
kernel void sha256_rounds(global uint *out, global const uint16 *blocks, constant uint *round_constants) {
    uint16 w = blocks[get_global_id(0)];
    uint8 s = w.even ^ w.odd;
#pragma nounroll
    for (int first = 0; first < 64; first += 16)
#pragma unroll
        for (int i = 0; i < 16; i++) {
            uint a = s.s0, e = s.s4, early = w[(i + 1) & 15], late = w[(i + 14) & 15];
            uint t1 = s.s7 + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
                      ((e & s.s5) ^ (~e & s.s6)) + round_constants[first + i] + w[i];
            uint t2 = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) +
                      ((a & s.s1) ^ (a & s.s2) ^ (s.s1 & s.s2));
            s = (uint8)(t1 + t2, s.s012, s.s3 + t1, s.s456);
            w[i] += (rotate_right(early, 7) ^ rotate_right(early, 18) ^ early >> 3) + w[(i + 9) & 15] +
                    (rotate_right(late, 17) ^ rotate_right(late, 19) ^ late >> 10);
        }
    out[get_global_id(0)] = s.s0 ^ s.s4;
}

INLINE uint4 rotate4(uint4 x, uint n) { return x << n | x >> (32 - n); }

// Bernstein's ChaCha block function, a row of the state to a vector.
kernel void chacha(global uint *out, uint8 key, int rounds) {
    uint4 a = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, b = key.lo, c = key.hi;
    uint4 d = {(uint)get_global_id(0), 0, 0, 0};
    for (int round = 0; round < rounds; round++) {
        a += b, d = rotate4(d ^ a, 16);
        c += d, b = rotate4(b ^ c, 12);
        a += b, d = rotate4(d ^ a, 8);
        c += d, b = rotate4(b ^ c, 7);
        // Columns become diagonals, and then columns again.
        b = round & 1 ? b.wxyz : b.yzwx;
        c = c.zwxy;
        d = round & 1 ? d.yzwx : d.wxyz;
    }
    uint4 folded = a ^ b ^ c ^ d;
    out[get_global_id(0)] = folded.x + folded.y + folded.z + folded.w;
}

// CRC-32 a byte at a time, with a table that the work-group builds in LDS.
kernel GROUP_SIZE(256, 1, 1) void crc32(global uint *out, global const uchar *messages, int length) {
    local uint table[256];
    uint entry = get_local_id(0), crc = ~0u;
    for (int bit = 0; bit < 8; bit++)
        entry = entry >> 1 ^ (entry & 1 ? 0xedb88320u : 0);
    table[get_local_id(0)] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < length; k++)
        crc = crc >> 8 ^ table[(crc ^ messages[get_global_id(0) * length + k]) & 255];
    out[get_global_id(0)] = ~crc;
}

// Euclid's algorithm: 32-bit division in a divergent loop. The quotients are summed too.
kernel void euclid(global uint *out, global const uint2 *pairs) {
    uint a = pairs[get_global_id(0)].x, b = pairs[get_global_id(0)].y, quotients = 0;
    while (b != 0) {
        uint remainder = a % b;
        quotients += a / b;
        a = b, b = remainder;
    }
    out[get_global_id(0)] = quotients * 65536 + a;
}

// Signed 64-bit division, by divisors of every length.
kernel void divide_64(global uint *out, global const long2 *pairs, int count) {
    ulong hash = 0;
    FOR_EACH_ITEM(k, count) {
        long dividend = pairs[k].x >> 1, divisor = pairs[k].y >> (pairs[k].x & 63) | 1;
        hash = hash * 33 + (ulong)(dividend / divisor) + 7 * (ulong)(dividend % divisor);
    }
    out[get_global_id(0)] = hash ^ hash >> 32;
}

// Division by constants: days since 1 March of the year 0 become Gregorian dates.
kernel void civil_dates(global uint *out, global const uint *days, int count) {
    uint hash = 0;
    FOR_EACH_ITEM(k, count) {
        uint era = days[k] / 146097, day_of_era = days[k] % 146097;
        uint year = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
        uint day_of_year = day_of_era - (365 * year + year / 4 - year / 100);
        uint month = (5 * day_of_year + 2) / 153, day = day_of_year - (153 * month + 2) / 5 + 1;
        hash = hash * 31 + (era * 400 + year + month / 10) * 10000 + ((month + 2) % 12 + 1) * 100 + day;
    }
    out[get_global_id(0)] = hash;
}

// Montgomery's product, for an odd modulus below 2^31; `inverse` is -1 / modulus, modulo 2^32.
INLINE uint montgomery_product(uint a, uint b, uint modulus, uint inverse) {
    ulong wide = (ulong)a * b;
    uint reduced = (wide + (ulong)((uint)wide * inverse) * modulus) >> 32;
    return min(reduced, reduced - modulus);
}

// Powers by squaring, in Montgomery's form throughout.
kernel void modular_power(global uint *out, global const uint2 *operands, uint modulus) {
    uint inverse = modulus;
    for (int step = 0; step < 4; step++)
        inverse *= 2 - modulus * inverse;
    uint base = operands[get_global_id(0)].x % modulus, power = -modulus % modulus;
    for (uint exponent = operands[get_global_id(0)].y; exponent != 0; exponent >>= 1) {
        if (exponent & 1)
            power = montgomery_product(power, base, modulus, -inverse);
        base = montgomery_product(base, base, modulus, -inverse);
    }
    out[get_global_id(0)] = power;
}

// The nearest of a list of 256-bit descriptors, by Hamming distance.
kernel void hamming_match(global ushort *out, global const ulong4 *queries, constant ulong4 *known, uint count) {
    ulong4 query = queries[get_global_id(0)];
    uint best = ~0u;
    for (uint k = 0; k < count; k++) {
        ulong4 gap = query ^ known[k];
        uint distance = popcount(gap.x) + popcount(gap.y) + popcount(gap.z) + popcount(gap.w);
        best = min(best, distance << 8 | k);
    }
    out[get_global_id(0)] = best;
}

// A quantised layer: dot products of signed bytes.
kernel void dot_int8(global int *out, global const char4 *weights, constant char4 *activations, int depth) {
    int sum = 0;
#pragma unroll 4
    for (int k = 0; k < depth; k++) {
        int4 product = convert_int4(weights[k * get_global_size(0) + get_global_id(0)]) * convert_int4(activations[k]);
        sum += product.x + product.y + product.z + product.w;
    }
    out[get_global_id(0)] = sum;
}

// Levenshtein's distance between a word of 16 letters and a text, one row of the table in registers.
kernel void edit_distance(global uchar *out, global const uchar16 *words, constant uchar *text, int length) {
    uchar16 word = words[get_global_id(0)];
    int row[17];
    for (int i = 0; i <= 16; i++)
        row[i] = i;
    for (int t = 0; t < length; t++) {
        int diagonal = row[0]++;
#pragma unroll
        for (int i = 1; i <= 16; i++) {
            int best = min(min(row[i], row[i - 1]) + 1, diagonal + (word[i - 1] != text[t]));
            diagonal = row[i];
            row[i] = best;
        }
    }
    out[get_global_id(0)] = row[16];
}

// Lower bounds in a sorted table: a chain of dependent loads.
kernel void binary_search(global uint *out, global const uint *table, global const uint *keys, uint size, int count) {
    uint sum = 0;
    FOR_EACH_ITEM(k, count) {
        uint low = 0, high = size;
        while (low < high) {
            uint middle = (low + high) / 2;
            if (table[middle] < keys[k])
                low = middle + 1;
            else
                high = middle;
        }
        sum = sum * 31 + low;
    }
    out[get_global_id(0)] = sum;
}
