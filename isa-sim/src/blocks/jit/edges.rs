//! Emits the ends of blocks, and the chaining from one to the next.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, RAX, RCX, RDX, asm};
use super::helpers::Helper;
use super::layout::{self, *};
use super::routines::Routine;
use crate::Ext;
use crate::blocks::graph::{Computed, Direct, ExitKind, SPREAD};
use crate::blocks::translate::Block;
use crate::calls::Linkage;
use crate::instruction::Insn;
use crate::timing::cache::{FILTER, SLOT_SHIFT, slot};
use crate::timing::predictor::Kind;

/// A longer block hides the latency of loading its successor's version.
const SHORT: usize = 10;

/// Where an edge mostly leads.
#[derive(Clone, Copy)]
struct Usual {
    version: Option<u32>,
    /// Back to the version that it leaves.
    loops: bool,
}

impl Emitter<'_> {
    pub fn straight(&mut self, last: &Insn) {
        self.chain(false, last.fall_through(), true);
    }

    pub fn branch(&mut self, insn: &Insn) {
        if self.tables.predictor.is_present() {
            return self.predicted_branch(insn);
        }
        self.both_outcomes(insn, |this, taken, to, is_last| {
            this.chain(taken, to, is_last);
        });
    }

    /// Emits a branch's comparison, and calls `side` to emit each outcome. `side` is told whether
    /// it is taken, its target, and whether it is the block's last code. May change `edx`.
    pub fn both_outcomes(&mut self, insn: &Insn, mut side: impl FnMut(&mut Self, bool, u32, bool)) {
        let other = self.label();
        self.compare(self.source(insn.rs1), self.source(insn.rs2), RDX);
        // The first side needs no host jump. The last may fall through into the next block.
        let first_is_taken = self.following != Some(insn.target());
        let equal = matches!(insn.spec().name, "beq" | "bge" | "bgeu") != first_is_taken;
        match (insn.spec().name, equal) {
            ("beq" | "bne", true) => asm!(self; je =>other),
            ("beq" | "bne", false) => asm!(self; jne =>other),
            ("blt" | "bge", true) => asm!(self; jge =>other),
            ("blt" | "bge", false) => asm!(self; jl =>other),
            (_, true) => asm!(self; jae =>other),
            (_, false) => asm!(self; jb =>other),
        }
        let to = |taken| if taken { insn.target() } else { insn.fall_through() };
        side(self, first_is_taken, to(first_is_taken), false);
        asm!(self; =>other);
        side(self, !first_is_taken, to(!first_is_taken), true);
    }

    pub fn jal(&mut self, insn: &Insn, index: u8) {
        let target = insn.target();
        if Linkage::of(insn).is_some() {
            let slow_path = self.cold(move |this| this.leave_before(index));
            self.track(insn, slow_path);
        }
        self.set(insn.rd, insn.fall_through());
        if self.tables.predictor.is_present() {
            let helper = if Kind::of(insn) == Kind::Call { Helper::Call } else { Helper::Jump };
            let otherwise = self.cold(move |this| this.call_and_go(helper, Some(target)));
            self.predicted_jump(insn, otherwise);
        }
        self.chain(true, target, true);
    }

    pub fn jalr(&mut self, insn: &Insn, index: u8) {
        let unusual = match Linkage::of(insn) {
            Some(Linkage::Return) => {
                self.cold(|this| this.call_and_go(Helper::UnusualReturn, None))
            }
            _ => self.cold(move |this| this.leave_before(index)),
        };
        self.sum(RCX, self.source(insn.rs1), insn.imm as i32);
        asm!(self; and ecx, -2; cmp ecx, insn.pc as i32; je =>unusual);
        if !self.machine.isa.has(Ext::C) {
            asm!(self; test cl, 2; jnz =>unusual);
        }
        self.track(insn, unusual);
        self.set(insn.rd, insn.fall_through());
        let is_predicted = self.tables.predictor.is_present();
        if is_predicted {
            let returns = Kind::of(insn) == Kind::Return;
            let helper = if returns { Helper::Return } else { Helper::Indirect };
            let otherwise = self.cold(move |this| this.call_and_go(helper, None));
            self.predicted_jump(insn, otherwise);
        }
        let helper = if is_predicted { Helper::Hit } else { Helper::Wrong };
        self.chain_computed((ExitKind::usual_jump(is_predicted), helper), None);
    }

    /// Jumps unless the line in a host register is known to be cached. Changes `edx`.
    pub fn check_line(&mut self, line: u8, absent: DynamicLabel) {
        asm!(self
            ; mov edx, Rd(line)
            ; shr edx, SLOT_SHIFT as i8
            ; and edx, FILTER as i32 - 1
            ; cmp Rd(line), [rbx + rdx * 4 + CODE_PRESENT]
            ; jne =>absent
        );
    }

    /// Hands the instruction with this index to the stepper, unless the line is surely cached.
    pub fn guard(&mut self, line: u32, index: u8) {
        let absent = self.cold(move |this| this.leave_before(index));
        self.check_lines(&[line], absent);
    }

    /// The block at `pc`, if it stays for as long as this code does.
    fn lasting_block(&self, pc: u32) -> Option<&Block> {
        let is_compiled = |block: &Block| block.code != 0 || self.batch.contains_key(&pc);
        self.cache.block_at(pc, self.scope).filter(|block| !block.is_volatile && is_compiled(block))
    }

    /// The lines that must be looked up for the instruction at `pc`, and those of both its halves.
    /// If it is not known yet, it is taken to be a long one.
    fn lines_at(&self, pc: u32) -> (Vec<u32>, [u32; 2]) {
        let first = self.lasting_block(pc).and_then(|block| block.insns.first());
        let last_half = first.map_or(pc.wrapping_add(2), Insn::last_half);
        let both = [pc, last_half].map(|address| self.tables.icache.line(address));
        let mut lines = both.to_vec();
        lines.dedup();
        lines.retain(|&line| self.cache.graph.cached && line != self.line);
        (lines, both)
    }

    fn check_lines(&mut self, lines: &[u32], absent: DynamicLabel) {
        for &line in lines {
            let place = CODE_PRESENT + 4 * slot(line) as i32;
            asm!(self; cmp DWORD [rbx + place], line as i32; jne =>absent);
        }
    }

    /// Emits the chaining along a direct edge, to the block at `pc`.
    pub fn chain(&mut self, taken: bool, pc: u32, is_last: bool) {
        let (kind, (lines, [first, last])) = (Direct::right(taken), self.lines_at(pc));
        let loops = taken && self.hottest.loops && self.hottest.pc == pc;
        let usual = Usual { version: self.usual_target(kind), loops };
        if lines != [last] || self.tables.icache.geometry().ways == 0 {
            self.follow(kind, pc, &lines, usual);
            return self.go_or_fall(pc, is_last);
        }
        let routine = Routine::Refill { taken, second: last != first };
        let (routine, exit) = (self.routine(routine), self.routine(Routine::Exit));
        let side = move |this: &mut Self, hits: bool| match hits {
            true => this.follow(kind, pc, &[], usual),
            false => asm!(this; mov ecx, last as i32; call =>routine; test r15, r15; jz =>exit),
        };
        // A block that mostly misses is in code that overflows the I-cache, so its successor
        // probably misses too.
        let hits = self.hottest.miss == [false; 2];
        let seldom = self.cold(move |this| {
            side(this, !hits);
            this.go(Some(pc));
        });
        asm!(self; cmp DWORD [rbx + CODE_PRESENT + 4 * slot(last) as i32], last as i32);
        match hits {
            true => asm!(self; jne =>seldom),
            false => asm!(self; je =>seldom),
        }
        side(self, hits);
        self.go_or_fall(pc, is_last);
    }

    /// The version that this exit nearly always leads to, if there is one. On a core with a
    /// predictor there is no gain in knowing it, since other work hides the latency of its load.
    fn usual_target(&self, kind: Direct) -> Option<u32> {
        let (cache, usual) = (self.cache, self.hottest.edges[kind as usize].version);
        let (mut agreeing, mut all) = (0, 0);
        for &id in &cache
            .block_at(self.hottest.pc, self.scope)
            .filter(|block| !self.hottest.predicted && block.insns.len() <= SHORT)?
            .versions
        {
            let version = &cache.graph.versions[id as usize];
            let executions = cache.direct_executions(version)[kind as usize];
            agreeing += if version.edges[kind as usize].version == usual { executions } else { 0 };
            all += executions;
        }
        (8 * agreeing > 7 * all).then_some(usual)
    }

    /// Emits the charge for an edge and the load of its target, guarded by a check that these lines
    /// are cached.
    fn follow(&mut self, kind: Direct, pc: u32, lines: &[u32], usual: Usual) {
        let (edge, slow) = (layout::edge(kind), self.label());
        let over_budget = self.cold(move |this| {
            asm!(this; sub r14, [BYTE r15 + edge + COST]; =>slow; mov ecx, kind as i32);
            this.call_and_go(Helper::Direct, Some(pc));
        });
        self.check_lines(lines, slow);
        asm!(self; add r14, [BYTE r15 + edge + COST]; js =>over_budget; inc DWORD [BYTE r15 + edge + COUNT]);
        let top = self.batch.get(&pc).copied().filter(|_| usual.loops);
        if let Some(top) = top {
            asm!(self; cmp BYTE [BYTE r15 + LOOPS], 0; jne =>top);
        }
        if let Some(usual) = usual.version.filter(|_| top.is_none()) {
            // The host predicts this comparison, so the next block need not wait for the load of
            // the target.
            let found = self.label();
            let other = self.cold(move |this| {
                asm!(this; imul r15d, [BYTE r15 + edge + TO], VERSION_SIZE; jmp =>found);
            });
            asm!(self
                ; cmp DWORD [BYTE r15 + edge + TO], usual as i32
                ; jne =>other
                ; mov r15d, usual as i32 * VERSION_SIZE
                ; =>found
            );
        } else {
            asm!(self; imul r15d, [BYTE r15 + edge + TO], VERSION_SIZE);
        }
        asm!(self; add r15, [BYTE rsp + VERSIONS]);
    }

    fn go_or_fall(&mut self, pc: u32, is_last: bool) {
        if !is_last || self.following != Some(pc) {
            self.go(Some(pc));
        }
    }

    /// Follows a computed edge of this kind, with the lower half of its key in `ecx`. That is the
    /// target, unless `pc` is.
    pub fn chain_computed(&mut self, (kind, helper): (ExitKind, Helper), pc: Option<u32>) {
        let (slow, found) = (self.label(), self.label());
        let other_slot = self.cold(move |this| {
            asm!(this
                ; sub rdx, [BYTE rsp + COMPUTED_EDGES]
                ; xor edx, size_of::<Computed>() as i32
                ; add rdx, [BYTE rsp + COMPUTED_EDGES]
                ; cmp rax, [BYTE rdx + KEY]
                ; je =>found
                ; jmp =>slow
            );
        });
        let over_budget = self.cold(move |this| {
            asm!(this; sub r14, [BYTE rdx + COMPUTED_EDGE + COST]; =>slow);
            this.call_and_go(helper, pc);
        });
        if let Some(pc) = pc {
            self.check_lines(&self.lines_at(pc).0, slow);
        } else if self.cache.graph.cached {
            // The last halfword of a line may begin an instruction that lies in two.
            let mask = self.tables.icache.line(u32::MAX) as i32;
            asm!(self; lea eax, [rcx + 2]; test eax, !mask; jz =>slow; and eax, mask);
            self.check_line(RAX, slow);
        }
        asm!(self; imul edx, ecx, SPREAD[1] as i32; add edx, [r15 + JUMP_HASH]);
        let usual = ExitKind::usual_jump(self.tables.predictor.is_present());
        if let (Some(own), Some(usual)) = (kind.key(0).filter(|_| kind != usual), usual.key(0)) {
            asm!(self
                ; add edx, own.1.wrapping_sub(usual.1) as i32
                ; mov rax, QWORD own.0.wrapping_sub(usual.0) as i64
                ; add rax, [r15 + JUMP_KEY]
            );
        } else {
            asm!(self; mov rax, [r15 + JUMP_KEY]);
        }
        asm!(self
            ; shr edx, HASH_SHIFT
            ; and edx, [BYTE rsp + COMPUTED_MASK]
            ; add rdx, [BYTE rsp + COMPUTED_EDGES]
            ; or rax, rcx
            ; cmp rax, [BYTE rdx + KEY]
            ; jne =>other_slot
            ; =>found
            ; add r14, [BYTE rdx + COMPUTED_EDGE + COST]
            ; js =>over_budget
            ; inc DWORD [BYTE rdx + COMPUTED_EDGE + COUNT]
            ; imul r15d, [BYTE rdx + COMPUTED_EDGE + TO], VERSION_SIZE
            ; add r15, [BYTE rsp + VERSIONS]
        );
        self.go(pc);
    }

    /// Two labels at which a routine leaves an edge to the helper: after it has charged the edge's
    /// cost, and before.
    pub fn edge_slow_paths(&mut self, kind: Direct) -> (DynamicLabel, DynamicLabel) {
        let (helper, before) = (self.routine(Helper::Direct), self.label());
        let paid = self.cold(move |this| {
            asm!(this; sub r14, [BYTE r15 + layout::edge(kind) + COST]);
            asm!(this; =>before; mov ecx, kind as i32; jmp =>helper);
        });
        (paid, before)
    }

    /// Calls a routine that ends the block, and jumps to the version that it returns, if any.
    pub fn call_and_go(&mut self, routine: impl Into<Routine>, pc: Option<u32>) {
        let (routine, exit) = (self.routine(routine), self.routine(Routine::Exit));
        asm!(self; call =>routine; test r15, r15; jz =>exit);
        self.go(pc);
    }

    /// Jumps to the code of the version, which is at `pc` if that is known.
    pub fn go(&mut self, pc: Option<u32>) {
        match pc.and_then(|pc| self.code_at(pc)) {
            Some(code) => asm!(self; jmp =>code),
            None => asm!(self; mov eax, [BYTE r15 + CODE]; add rax, [BYTE rsp + ARENA]; jmp rax),
        }
    }

    fn code_at(&mut self, pc: u32) -> Option<DynamicLabel> {
        self.batch.get(&pc).copied().or_else(|| {
            let code = self.lasting_block(pc).map(|block| block.code).filter(|&code| code != 0)?;
            Some(self.earlier(code))
        })
    }
}
