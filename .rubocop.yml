AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false
  Include: ["bindings/ruby/**/*.rb", "bench/*.rb"]
  Exclude: ["build*/**/*", ".venv/**/*"]

Metrics:
  Enabled: false
Naming/MethodParameterName:
  MinNameLength: 1
Style/CaseEquality:
  AllowOnConstant: true
Style/Documentation:
  Exclude: ["bindings/ruby/test/*"]
Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes
