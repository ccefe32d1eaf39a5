#pragma once

// The one way that C++ allows to a private member: an explicit instantiation may name it. If a
// release of PyTorch renames a member that is reached, the bridge does not compile.
namespace lanewise::bridge::reach {

/// Once instantiated, `member(Tag{})` gives `kMember`. The tag declares that function as a friend.
template <class Tag, auto kMember>
struct Member {
  friend auto member(Tag /*tag*/) { return kMember; }
};

}  // namespace lanewise::bridge::reach
