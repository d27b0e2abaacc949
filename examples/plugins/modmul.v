// A bit-serial modular multiplier with the command and response signals of a RoCC port.
//   funct7 0: the modulus becomes rs1, and the response is 0.
//   funct7 1: the response is rs1 * rs2 mod the modulus, for an rs2 below the modulus.
// It stops at the highest set bit of rs1, so its time gives that away: it is not for secrets.
module modmul (
    input wire clock,
    input wire reset,
    input wire cmd_valid,
    output wire cmd_ready,
    input wire [6:0] cmd_funct,
    input wire [31:0] cmd_rs1,
    input wire [31:0] cmd_rs2,
    output wire resp_valid,
    input wire resp_ready,
    output reg [31:0] resp_data,
    output reg busy
);
  reg [31:0] modulus, bits, addend;

  function automatic [31:0] add(input [31:0] x, input [31:0] y);
    add = {1'b0, x} + {1'b0, y} >= {1'b0, modulus} ? x + y - modulus : x + y;
  endfunction

  assign cmd_ready = !busy;
  assign resp_valid = busy && bits == 0;

  always @(posedge clock)
    if (reset) begin
      busy <= 0;
      modulus <= 0;
    end else if (cmd_valid && cmd_ready) begin
      if (cmd_funct == 0) modulus <= cmd_rs1;
      bits <= cmd_funct == 1 ? cmd_rs1 : 0;
      addend <= cmd_rs2;
      resp_data <= 0;
      busy <= 1;
    end else if (resp_valid) begin
      if (resp_ready) busy <= 0;
    end else if (busy) begin
      if (bits[0]) resp_data <= add(resp_data, addend);
      addend <= add(addend, addend);
      bits <= bits >> 1;
    end
endmodule
