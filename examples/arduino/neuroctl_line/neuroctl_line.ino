// A heater and a TMP36 sensor for `neuroctl live`, with kind = "serial". See docs/live.md.
//
//   #7 R temp heat   is answered by   #7 23.50 0.00
//   #8 W heat 40     is answered by   #8 OK, or #8 ERR
//
// To add a signal, give it a branch in printValue, and in setValue if it may be written.

#include <stdlib.h>
#include <string.h>

const int SENSOR_PIN = A0;
const int HEATER_PIN = 3;
const float TOO_HOT = 90;                // Degrees Celsius, above which the heater is off.
const unsigned long SILENCE_MS = 10000;  // With no write for so long, too. Keep it above 3 dt.

float heat = 0;  // Per cent.
unsigned long lastWrite = 0;
char line[96];
unsigned length = 0;

float temperature() {
  long sum = 0;
  for (int i = 0; i < 8; i++) sum += analogRead(SENSOR_PIN);
  return sum / 8.0 * 500.0 / 1024.0 - 50.0;  // With a reference of 5 V.
}

void setHeat(float percent) {
  heat = percent;
  analogWrite(HEATER_PIN, (int)(percent * 2.55 + 0.5));
}

void printValue(const char *tag) {
  if (!strcmp(tag, "temp")) Serial.print(temperature(), 2);
  else if (!strcmp(tag, "heat")) Serial.print(heat, 2);
  else Serial.print("unknown");
}

bool setValue(const char *tag, const char *text) {
  if (!tag || !text || strcmp(tag, "heat")) return false;
  char *end;
  float value = strtod(text, &end);
  if (*end || !(value >= 0 && value <= 100)) return false;
  if (value > 0 && temperature() > TOO_HOT) return false;
  setHeat(value);
  lastWrite = millis();
  return true;
}

void answer() {
  const char *number = strtok(line, " \r");
  const char *verb = strtok(NULL, " \r");
  if (!verb || number[0] != '#') return;
  Serial.print(number);
  if (!strcmp(verb, "R")) {
    while (const char *tag = strtok(NULL, " \r")) {
      Serial.print(" ");
      printValue(tag);
    }
  } else {
    const char *tag = strtok(NULL, " \r");
    const char *text = strtok(NULL, " \r");
    Serial.print(!strcmp(verb, "W") && setValue(tag, text) ? " OK" : " ERR");
  }
  Serial.print("\n");
}

void setup() {
  pinMode(HEATER_PIN, OUTPUT);
  setHeat(0);
  Serial.begin(115200);
}

void loop() {
  if (millis() - lastWrite > SILENCE_MS || temperature() > TOO_HOT) setHeat(0);
  while (Serial.available()) {
    char letter = Serial.read();
    if (letter != '\n') {
      if (length < sizeof line) line[length++] = letter;
      continue;
    }
    if (length < sizeof line) {  // A line that was too long is dropped whole.
      line[length] = 0;
      answer();
    }
    length = 0;
  }
}
