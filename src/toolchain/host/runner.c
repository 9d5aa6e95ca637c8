// Runs one launch of a kernel that was compiled for this machine. The launch comes on standard input, and the final
// buffers go to standard output. Work-groups run one after another, and their work-items are fibers.
#define _GNU_SOURCE
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { WARP = 32, MOST_ITEMS = 1024, STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 20, ALIGNMENT = 128 };
enum Kind { BUFFER, VALUE, LOCAL };

// A point at which some work-items wait for each other. One that has returned is not waited for.
typedef struct {
    uint32_t members, arrived, generation;
} Meeting;

typedef struct {
    Meeting meeting;
    uint32_t values[WARP];
} Warp;

typedef struct {
    ucontext_t context;
    void *stack;
    uint32_t index, id[3];
    const Meeting *waits_at;
    uint32_t waits_since;
    bool done;
} Item;

static struct {
    uint32_t entry, trial, seconds, grid[3], block[3], argument_count;
} launch;

// One function a kernel, which unpacks an array of pointers to its arguments.
extern void (*const host_entries[])(void **);
// Whether a multiplication and an addition that may be fused are fused.
bool host_fuses;

static void **arguments;
static uint32_t group[3];
static Item items[MOST_ITEMS], *current;
static Warp warps[MOST_ITEMS / WARP];
static Meeting barrier;
static ucontext_t scheduler;

static _Noreturn void fail(const char *message) {
    fputs(message, stderr);
    exit(1);
}

// Zeroed memory that ends just before pages that fault.
static void *guarded(size_t bytes) {
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, usable = (padded / 65536 + 1) * 65536;
    char *start = mmap(NULL, usable + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + GUARD_BYTES, usable, PROT_READ | PROT_WRITE) != 0)
        fail("it is out of memory");
    return start + GUARD_BYTES + usable - padded;
}

static void release_if_complete(Meeting *meeting) {
    if (meeting->arrived == meeting->members) {
        meeting->arrived = 0;
        meeting->generation++;
    }
}

static void meet(Meeting *meeting) {
    current->waits_at = meeting;
    current->waits_since = meeting->generation;
    meeting->arrived++;
    release_if_complete(meeting);
    swapcontext(&current->context, &scheduler);
}

static void leave(Meeting *meeting) {
    meeting->members--;
    release_if_complete(meeting);
}

#define DIMENSIONS(name, values)                                                                                       \
    uint32_t host_##name##_x(void) { return values[0]; }                                                               \
    uint32_t host_##name##_y(void) { return values[1]; }                                                               \
    uint32_t host_##name##_z(void) { return values[2]; }
DIMENSIONS(workitem_id, current->id)
DIMENSIONS(workgroup_id, group)
DIMENSIONS(workgroup_size, launch.block)
DIMENSIONS(grid_size, launch.grid)

void host_s_barrier(void) { meet(&barrier); }

uint32_t host_warp_lane(void) { return current->index % WARP; }

static void gather(uint32_t value, uint32_t all[WARP]) {
    Warp *warp = &warps[current->index / WARP];
    warp->values[host_warp_lane()] = value;
    meet(&warp->meeting);
    if (warp->meeting.members != WARP)
        fail("a warp operation was not reached by all 32 work-items");
    memcpy(all, warp->values, sizeof warp->values);
    meet(&warp->meeting);
}

uint32_t host_warp_shuffle(uint32_t value, uint32_t lane) {
    uint32_t all[WARP];
    gather(value, all);
    return all[lane % WARP];
}

uint32_t host_warp_ballot(uint32_t predicate) {
    uint32_t all[WARP], mask = 0;
    gather(predicate != 0, all);
    for (int lane = 0; lane < WARP; lane++)
        mask |= all[lane] << lane;
    return mask;
}

// In a trial, moves a result by up to 2^-22 of its size, or of `least` if that is more. As in hardware, the same
// result always moves the same way.
float host_approximate(float exact, float least) {
    if (launch.trial == 0 || !isfinite(exact))
        return exact;
    uint32_t bits;
    memcpy(&bits, &exact, sizeof bits);
    bits = (bits + launch.trial * 0x9e3779b9u) * 0x85ebca6bu;
    bits = (bits ^ bits >> 15) * 0xc2b2ae35u;
    return exact + fmaxf(fabsf(exact), least) * ((float)(int32_t)bits * 0x1p-53f);
}

// Odd trials take work-groups and work-items in reverse, which exposes races.
static uint32_t in_order(uint32_t position, uint32_t count) {
    return launch.trial % 2 ? count - 1 - position : position;
}

static void split(uint32_t index, const uint32_t extent[3], uint32_t id[3]) {
    id[0] = index % extent[0];
    id[1] = index / extent[0] % extent[1];
    id[2] = index / extent[0] / extent[1];
}

static void run_item(void) {
    host_entries[launch.entry](arguments);
    current->done = true;
    leave(&barrier);
    leave(&warps[current->index / WARP].meeting);
}

static void start_item(Item *item, uint32_t index) {
    *item = (Item){.stack = item->stack ? item->stack : guarded(STACK_BYTES), .index = index};
    split(index, launch.block, item->id);
    getcontext(&item->context);
    item->context.uc_stack = (stack_t){.ss_sp = item->stack, .ss_size = STACK_BYTES};
    item->context.uc_link = &scheduler;
    makecontext(&item->context, run_item, 0);
    barrier.members++;
    warps[index / WARP].meeting.members++;
}

static void run_group(void) {
    uint32_t count = launch.block[0] * launch.block[1] * launch.block[2];
    for (uint32_t index = 0; index < count; index++)
        start_item(&items[index], index);
    while (barrier.members > 0) {
        bool moved = false;
        for (uint32_t position = 0; position < count; position++) {
            current = &items[in_order(position, count)];
            if (current->done || (current->waits_at && current->waits_at->generation == current->waits_since))
                continue;
            moved = true;
            swapcontext(&scheduler, &current->context);
        }
        if (!moved)
            fail("its work-items wait for each other for ever");
    }
}

static void receive(void *place, size_t bytes) {
    if (fread(place, 1, bytes, stdin) != bytes)
        fail("the launch was cut short");
}

int main(void) {
    receive(&launch, sizeof launch);
    alarm(launch.seconds);
    host_fuses = launch.trial % 4 == 1 || launch.trial % 4 == 2;

    struct {
        uint32_t kind, bytes;
        void *memory;
    } *given = guarded(launch.argument_count * sizeof *given);
    arguments = guarded(launch.argument_count * sizeof *arguments);
    for (uint32_t i = 0; i < launch.argument_count; i++) {
        receive(&given[i], 2 * sizeof(uint32_t));
        given[i].memory = guarded(given[i].bytes);
        if (given[i].kind != LOCAL)
            receive(given[i].memory, given[i].bytes);
        arguments[i] = given[i].kind == VALUE ? given[i].memory : &given[i].memory;
    }

    uint32_t groups[3];
    for (int d = 0; d < 3; d++)
        groups[d] = launch.grid[d] / launch.block[d];
    uint32_t count = groups[0] * groups[1] * groups[2];
    for (uint32_t position = 0; position < count; position++) {
        split(in_order(position, count), groups, group);
        run_group();
    }

    for (uint32_t i = 0; i < launch.argument_count; i++)
        if (given[i].kind == BUFFER)
            fwrite(given[i].memory, 1, given[i].bytes, stdout);
    return fflush(stdout) != 0;
}
