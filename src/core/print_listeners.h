// Where printing ops write, if the host has asked to be told instead.
#pragma once

#include <string>

namespace runnel {

void AddPrintListener(void (*listener)(const char*));
// False if there are none.
bool TellPrintListeners(const std::string& text);

}  // namespace runnel
