//! The host's side of the calls through which device code prints: ROCm's "hostcall" buffer.
//!
//! A wave pops a packet from the free stack, fills in a payload for each active lane, pushes the packet on the ready
//! stack, and polls its control word. A message is a sequence of payloads, each a descriptor and up to seven words.

mod printf;

use std::collections::HashMap;

use planish_headroom::Shortage;

use crate::Observer;
use crate::memory::{Block, Memory};
use crate::wave::{MAX_LANES, RESIDENT_WAVES, lanes_of};

/// A wave holds at most one.
const PACKETS: u64 = RESIDENT_WAVES as u64;
const LANE_PAYLOAD: u64 = 64;
const PAYLOAD: u64 = LANE_PAYLOAD * MAX_LANES as u64;
const HEADER: u64 = 24;
/// Where the parts lie in the buffer, which starts with six words that describe it.
const READY_STACK: u64 = 32;
const DOORBELL: u64 = 64;
const HEADERS: u64 = 128;

const PRINTF: u32 = 2;
/// The bits of a message's descriptor. The number of words starts at bit 5, and the message's own number at bit 8.
const BEGIN: u64 = 1;
const END: u64 = 2;
const MAX_MESSAGE: usize = 1 << 20;

#[derive(Clone)]
pub struct Host {
    /// The address of the buffer.
    pub base: u64,
    payloads: u64,
    messages: HashMap<u64, Vec<u8>>,
    begun: u64,
}

impl Host {
    /// Adds the buffer to `memory`.
    pub fn new(memory: &mut Memory) -> Result<Self, Shortage> {
        let [payloads, base] = [PACKETS * PAYLOAD, HEADERS + PACKETS * HEADER].map(|size| memory.free_address(size));
        let block = Block::new((PACKETS * PAYLOAD) as usize)?;
        memory.add_runtime("the payloads of calls to the host", payloads, block, true);
        // A pointer to a packet is its number and, above that, a tag, which keeps the first from being null.
        let pointer = |packet: u64| PACKETS + packet;
        let mut words = vec![base + HEADERS, payloads, base + DOORBELL, pointer(PACKETS - 1), 0, PACKETS - 1];
        words.resize(HEADERS as usize / 8, 0);
        words.extend((0..PACKETS).flat_map(|packet| [packet.checked_sub(1).map_or(0, pointer), 0, 0]));
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        memory.add_runtime("the buffer for calls to the host", base, Block::holding(&bytes)?, true);
        Ok(Self { base, payloads, messages: HashMap::new(), begun: 0 })
    }

    /// Answers the packets that are ready.
    pub fn serve(&mut self, memory: &mut Memory, observer: &mut dyn Observer) -> Result<(), String> {
        let Self { base, payloads, .. } = *self;
        let (mut pointer, mut ready) = (word(memory, base + READY_STACK)?, Vec::new());
        while pointer != 0 && ready.len() < RESIDENT_WAVES {
            ready.push(pointer % PACKETS);
            pointer = word(memory, base + HEADERS + pointer % PACKETS * HEADER)?;
        }
        for &packet in ready.iter().rev() {
            let header = base + HEADERS + packet * HEADER;
            match word(memory, header + 16)? as u32 {
                PRINTF => {}
                service => return Err(format!("it asks the host for service {service}, and only printf is modelled")),
            }
            for lane in lanes_of(word(memory, header + 8)?) {
                self.receive(memory, payloads + packet * PAYLOAD + lane as u64 * LANE_PAYLOAD, observer)?;
            }
            memory.write(header + 20, &[0; 4])?;
            memory.write(base + READY_STACK, &[0; 8])?;
        }
        Ok(())
    }

    fn receive(&mut self, memory: &mut Memory, payload: u64, observer: &mut dyn Observer) -> Result<(), String> {
        let (mut descriptor, mut words) = (word(memory, payload)?, [0; 56]);
        if descriptor & BEGIN != 0 {
            self.begun += 1;
            descriptor = descriptor & 0xff & !BEGIN | self.begun << 8;
            self.messages.insert(self.begun, Vec::new());
        }
        let message = self.messages.get_mut(&(descriptor >> 8)).filter(|message| message.len() < MAX_MESSAGE);
        let message = message.ok_or("it adds to a message for the host that was not begun, or is over 1 MiB")?;
        memory.read(payload + 8, &mut words)?;
        message.extend(&words[..8 * (descriptor >> 5 & 7) as usize]);
        if descriptor & END != 0 {
            let (control, rest) = message.split_first_chunk::<8>().unwrap_or((&[0; 8], &[]));
            let text = printf::format(rest);
            observer.printed(&text, control[0] & 1 == 1);
            self.messages.remove(&(descriptor >> 8));
            descriptor = text.len() as u64;
        }
        memory.write(payload, &descriptor.to_le_bytes())
    }
}

fn word(memory: &Memory, address: u64) -> Result<u64, String> {
    let mut bytes = [0; 8];
    memory.read(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
}
