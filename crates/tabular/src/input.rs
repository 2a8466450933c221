//! From a file's bytes to UTF-8.

use std::io::{self, BufReader, Cursor, ErrorKind, Read, Take};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{MAX_COMPRESSION_RATIO, MAX_DECOMPRESSED_BYTES};

pub type Input<'a> = Box<dyn Read + Send + 'a>;

/// Decompresses `input` if it is gzip, and follows its byte-order mark if it has one.
pub fn decode<'a>(mut input: impl Read + Send + 'a) -> io::Result<Input<'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = Cursor::new(magic.clone()).chain(input);
    let plain: Input = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(Gunzip::new(whole)),
        [b'P', b'K', 3, 4] => {
            return Err(io::Error::other("this is a workbook or a zip archive; save it as CSV"));
        }
        _ => Box::new(whole),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain)))
}

struct Gunzip<R> {
    /// The `Take` never runs out: it is there to count the compressed bytes.
    decoder: MultiGzDecoder<BufReader<Take<R>>>,
    produced: u64,
}

impl<R: Read> Gunzip<R> {
    /// Small files may compress as well as they like.
    const RATIO_APPLIES_FROM: u64 = 32 << 20;

    fn new(input: R) -> Self {
        let counted = BufReader::with_capacity(256 << 10, input.take(u64::MAX));
        Self { decoder: MultiGzDecoder::new(counted), produced: 0 }
    }

    fn check_limits(&self) -> Result<(), String> {
        let compressed = self.decoder.get_ref();
        let consumed = u64::MAX - compressed.get_ref().limit() - compressed.buffer().len() as u64;
        if self.produced > MAX_DECOMPRESSED_BYTES {
            return Err(format!("{} GiB", MAX_DECOMPRESSED_BYTES >> 30));
        }
        if self.produced > Self::RATIO_APPLIES_FROM.max(consumed * MAX_COMPRESSION_RATIO) {
            return Err(format!("{MAX_COMPRESSION_RATIO} times its size"));
        }
        Ok(())
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other("the gzip stream is cut short"),
            ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                io::Error::other(format!("the gzip stream is broken: {error}"))
            }
            _ => error,
        })?;
        self.produced += count as u64;
        self.check_limits().map_err(|limit| {
            io::Error::other(format!("the gzip stream holds more than the limit of {limit}"))
        })?;
        Ok(count)
    }
}
