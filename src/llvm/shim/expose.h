// Access to private members that LLVM has no accessor for.
#pragma once

namespace {

// An explicit instantiation may name a private member, and the compiler still checks its type.
template <typename Tag, typename Class, auto Member> struct Expose {
  friend auto &member(Tag, Class &Object) { return Object.*Member; }
};

} // namespace

// Use it in an anonymous namespace. `member(Name{}, Object)` then gives the member.
#define EXPOSE(Class, Name)                                                                        \
  struct Name {};                                                                                  \
  auto &member(Name, Class &);                                                                     \
  template struct Expose<Name, Class, &Class::Name>
