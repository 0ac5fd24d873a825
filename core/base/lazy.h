// Values that are made by the first thread that needs them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace sanesym {

// For costly values: other threads wait.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(const Make& make) const {
    if (!ready_.load(std::memory_order_acquire)) [[unlikely]] {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  mutable std::atomic<bool> ready_ = false;
  mutable std::optional<T> value_;
  mutable std::mutex mutex_;
};

// For values that are many and mostly never made: one word each, and racing threads all make it.
template <typename T>
class LazyBox {
 public:
  LazyBox() = default;
  // Only for filling a container that no other thread sees yet.
  LazyBox(LazyBox&& other) noexcept : value_(other.value_.load(std::memory_order_relaxed)) {
    other.value_.store(nullptr, std::memory_order_relaxed);
  }
  ~LazyBox() { delete value_.load(std::memory_order_relaxed); }

  template <typename Make>
  const T& Get(const Make& make) const {
    return Get(make, [](const T& /*kept*/) {});
  }

  // `on_kept` is called once, with the copy that is kept.
  template <typename Make, typename OnKept>
  const T& Get(const Make& make, const OnKept& on_kept) const {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) [[likely]]
      return *known;
    std::unique_ptr<const T> made(new T(make()));
    if (!value_.compare_exchange_strong(known, made.get())) return *known;
    known = made.release();
    on_kept(*known);
    return *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

template <typename T, typename Key = uint64_t>
class LazyMap {
 public:
  template <typename Make>
  const T& Get(const Key& key, const Make& make) const {
    std::unique_lock lock(mutex_);
    const Lazy<T>& value = values_[key];
    lock.unlock();
    return value.Get(make);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unordered_map<Key, Lazy<T>> values_;
};

}  // namespace sanesym
