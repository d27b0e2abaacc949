//! The true random number generator.

use super::Register;

const CONTROL: Register = Register::at(0x0400_0000);
const DATA: Register = Register::at(0x0400_0008);

/// Makes one request, and waits for it.
pub fn read() -> [u8; 32] {
    let mut bytes = [0; 32];
    CONTROL.write(1);
    for word in bytes.as_chunks_mut().0 {
        *word = DATA.read().to_le_bytes();
    }
    bytes
}
