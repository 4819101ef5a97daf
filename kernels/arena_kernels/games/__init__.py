"""The compiled rules, and the pools of states that every loop works on."""
