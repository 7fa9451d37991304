#pragma once

#include <string>
#include <vector>

namespace runnel::doc {

struct Request {
  std::vector<std::string> words;
  std::string html_folder;
  bool html = false, list = false, json = false;
};

// Does what `runnel doc` was asked to. Throws NOT_FOUND if nothing is like the words.
void Answer(const Request& request);

}  // namespace runnel::doc
