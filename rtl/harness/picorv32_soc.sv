// PicoRV32 whose look-ahead port addresses the RAM; mem_ready is low only during wait states.
module soc
  import platform_pkg::*;
#(
  parameter bit Fast = 0
) (
  input logic clk,
  input logic rst_n
);
  logic trap, read, write, retired;
  logic [31:0] addr, rdata, wdata, retired_pc;
  logic [3:0] lanes;
  int unsigned left;

  picorv32 #(
    .COMPRESSED_ISA (1),
    .ENABLE_MUL     (!Fast),
    .ENABLE_FAST_MUL(Fast),
    .ENABLE_DIV     (1),
    .BARREL_SHIFTER (Fast),
    .PROGADDR_RESET (ResetPc)
  ) core (
    .clk,
    .resetn       (rst_n),
    .trap,
    .mem_ready    (left == 0),
    .mem_rdata    (rdata),
    .mem_la_read  (read),
    .mem_la_write (write),
    .mem_la_addr  (addr),
    .mem_la_wdata (wdata),
    .mem_la_wstrb (lanes),
    .pcpi_wr      (1'b0),
    .pcpi_rd      ('0),
    .pcpi_wait    (1'b0),
    .pcpi_ready   (1'b0),
    .irq          ('0),
    .rvfi_valid   (retired),
    .rvfi_pc_rdata(retired_pc)
  );

  always_ff @(posedge clk) begin
    if (rst_n) begin
      if (read || write) left <= wait_states(addr);
      else if (left != 0) left <= left - 1;
      if (read && core.mem_do_rdata) rdata <= bus_read(addr);
      else if (read) rdata <= bus_fetch(addr);
      if (write) bus_write(core.dbg_insn_addr, addr, wdata, 32'(lanes));
      if (retired && !core.rvfi_trap) core_retire(retired_pc);
      if (trap) core_halt();
    end
  end
endmodule
