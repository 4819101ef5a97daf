"""The small built-in games' rules, and the pool of states that every loop works on."""
