// Images and sounds. Each file is one example.
#pragma once

#include "cli/input/source.h"

namespace runnel::cli {

// Whether a file that starts so is a JPEG, PNG, GIF, BMP or WAV file.
bool IsMedia(std::string_view start);

// A string input gets the file's bytes, whatever they are. Any other gets its pixels or samples.
std::unique_ptr<Source> OpenMedia(ByteReader& bytes, const Endpoint& input,
                                  const ReadOptions& options);
// The same, with a row for each file.
std::unique_ptr<Source> OpenMediaFiles(std::vector<std::string> paths, const Endpoint& input,
                                       const ReadOptions& options);

}  // namespace runnel::cli
