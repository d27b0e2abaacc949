// Puts modmul.v on custom-1. Each command clocks the RTL until it is idle, and reports the cycles
// in which its signals changed: this file knows no latency.
#include <cstdio>

#include "Vmodmul.h"
#include "rvcost_plugin.h"

namespace {

struct OneThread : VerilatedContext {
    OneThread() { threads(1); }
};

struct Unit {
    OneThread context;
    Vmodmul rtl{&context};

    void tick() {
        rtl.clock = 0;
        rtl.eval();
        rtl.clock = 1;
        rtl.eval();
    }
};

// Verilator keeps the current context for each thread.
Unit &enter(void *state) {
    Unit &unit = *static_cast<Unit *>(state);
    Verilated::threadContextp(&unit.context);
    return unit;
}

void execute(void *state, const rvcost_host *, rvcost_command *command) {
    Unit &unit = enter(state);
    Vmodmul &rtl = unit.rtl;
    rtl.cmd_valid = 1;
    rtl.cmd_funct = command->instruction >> 25;
    rtl.cmd_rs1 = command->rs1;
    rtl.cmd_rs2 = command->rs2;
    unit.tick();
    rtl.cmd_valid = 0;
    for (uint32_t cycle = 1; rtl.busy || !rtl.cmd_ready; cycle++) {
        if (rtl.resp_valid) {
            command->value = rtl.resp_data;
            command->respond_after = cycle;
        }
        if (!rtl.cmd_ready) command->occupied_for = cycle;
        if (rtl.busy) command->busy_for = cycle;
        unit.tick();
    }
}

}  // namespace

uint32_t rvcost_plugin_abi(void) { return RVCOST_ABI_VERSION; }

int32_t rvcost_plugin_create(const rvcost_config *config, rvcost_plugin *plugin) {
    if (config->parameter_count) {
        std::snprintf(config->error, config->error_size, "there is no parameter `%s`", config->keys[0]);
        return RVCOST_FAIL;
    }
    Unit *unit = new Unit;
    unit->rtl.resp_ready = 1;
    unit->rtl.cmd_valid = 0;
    unit->rtl.reset = 1;
    unit->tick();
    unit->rtl.reset = 0;

    plugin->state = unit;
    plugin->destroy = [](void *state) { delete &enter(state); };
    plugin->opcodes = 1 << 1;
    plugin->execute = execute;
    return RVCOST_OK;
}
