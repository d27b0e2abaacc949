// The handshake of one OBI-style bus. A request is answered one cycle after its grant, plus its
// wait states. The next one is granted no earlier than in the cycle of that answer.
module obi_port
  import platform_pkg::*;
(
  input  logic        clk,
  input  logic        rst_n,
  input  logic        req,
  input  logic [31:0] addr,
  output logic        gnt,
  output logic        rvalid
);
  logic pending;
  int unsigned left;

  assign gnt    = left == 0;
  assign rvalid = pending && gnt;

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      pending <= 0;
      left    <= 0;
    end else if (gnt) begin
      pending <= req;
      if (req) left <= wait_states(addr);
    end else begin
      left <= left - 1;
    end
  end
endmodule
