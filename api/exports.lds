SANESYM_0 {
  global: sanesym_*;
  local: *;
};
