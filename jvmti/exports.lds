{
  global: Agent_OnLoad; Agent_OnAttach;
  local: *;
};
