// Properties of reading recordings.
#pragma once

#include <string>

#include "core/base/bytes.h"
#include "corpus/perf/session.h"
#include "profile/profile.h"
#include "props/failure.h"

namespace sanesym::props {

// Every sample has its true event, thread, period and stack. The session's files lie under `root`.
Failure CheckSession(const corpus::Session& session, const std::string& root);

// A filter, which the seed picks, keeps the samples that it should, and they come in order of time.
Failure CheckFilter(const corpus::Session& session, const std::string& root, uint64_t seed);

// After the kernel has lost records, a mapping is doubted if, and only if, other code ever lay in
// its range, or in one that overlaps it.
Failure CheckLostRecords(Bytes stream);

// Cut to `length` bytes, a whole recording is refused or gives its first samples. A file that is
// cut says so.
Failure CheckCutRecording(Bytes recording, size_t length);

// For any bytes: read in small pieces they give the same samples, and a profile of them loses none.
// `profile` is null if it could not be made.
Failure CheckAnyRecording(Bytes recording, const perf::Profile* profile);

}  // namespace sanesym::props
