#include "simulate/gzip.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <warptune/error.hpp>

namespace warptune {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;
constexpr std::size_t chunk_size = std::size_t{1} << 20;

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gunzip(std::string_view bytes, std::size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);

  std::string text;
  while (text.size() < limit) {
    const std::size_t offered = std::min(bytes.size(), chunk_size);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(offered);
    text.resize(text.size() + chunk_size);
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + text.size() - chunk_size);
    stream.avail_out = chunk_size;
    const int status = inflate(&stream, Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    text.resize(text.size() - stream.avail_out);

    if (status == Z_STREAM_END) {
      // Compressed files that were joined are one file.
      if (!is_gzip(bytes)) return text;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      throw FileError(status == Z_BUF_ERROR ? "the gzip data ends early" : "the gzip data is damaged");
    }
  }
  throw FileError("it unpacks to more than the limit of " + std::to_string(limit >> 20) + " MiB");
}

}  // namespace warptune
