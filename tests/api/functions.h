#pragma once

#include <string>

#include "expectations.h"
#include "runnel/message_io.h"

namespace runnel {

// Adds the functions of `text`, and Endless(p), which loops for as long as p is true.
inline void AddFunctions(Graph& library, const std::string& text) {
  const std::string endless = R"(
  function {
    signature { name: "Same" input_arg { name: "p" type: DT_BOOL } output_arg { name: "y" type: DT_BOOL } }
    ret { key: "y" value: "p" }
  }
  function {
    signature { name: "Endless" input_arg { name: "p" type: DT_BOOL } output_arg { name: "y" type: DT_BOOL } }
    node_def { name: "loop" op: "While" input: "p" attr { key: "T" value { list { type: DT_BOOL } } }
               attr { key: "cond" value { func { name: "Same" } } } attr { key: "body" value { func { name: "Same" } } } }
    ret { key: "y" value: "loop:output:0" }
  }
)";
  GraphDef def;
  EXPECT_EQ(ParseFromText("library {" + endless + text + "}", &def).ToString(), "OK");
  library.Import(def);
}

}  // namespace runnel
