//! The physically unclonable function.

use super::Register;

const CONTROL: Register = Register::at(0x0400_1000);
const CHALLENGE: Register = Register::at(0x0400_1008);
const RESPONSE: Register = Register::at(0x0400_1020);

/// Waits for this device's response to a challenge.
pub fn respond(challenge: &[u8; 8]) -> [u8; 32] {
    for (index, word) in challenge.as_chunks().0.iter().enumerate() {
        CHALLENGE.word(index).write(u32::from_le_bytes(*word));
    }
    CONTROL.write(1);
    let mut response = [0; 32];
    for (index, word) in response.as_chunks_mut().0.iter_mut().enumerate() {
        *word = RESPONSE.word(index).read().to_le_bytes();
    }
    response
}
